#include "libgpuinterpose/lifetime/apart.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/system/cores.h"
#include "common/system/proc.h"

// From the kernel's interface, which older headers lack.
enum {
    CLOSE_RANGE_CALL = 436,
    CLOSE_RANGE_AND_UNSHARE = 2,
};

static cpu_set_t without(cpu_set_t cores, cpu_set_t others) {
    CPU_AND(&others, &cores, &others);
    CPU_XOR(&cores, &cores, &others);
    return cores;
}

static cpu_set_t cores_in(const char *path) {
    char list[GPUI_CORE_LIST_BYTES];
    gpui_read_small_file(path, list, sizeof list);
    return gpui_parse_cores(list);
}

cpu_set_t gpui_reserved_cores(void) {
    cpu_set_t reserved = cores_in("/sys/devices/system/cpu/isolated");
    cpu_set_t tickless = cores_in("/sys/devices/system/cpu/nohz_full");
    CPU_OR(&reserved, &reserved, &tickless);
    return reserved;
}

void gpui_keep_off_program_cores(struct gpui_placement *placement) {
    cpu_set_t program;
    if (sched_getaffinity(getpid(), sizeof program, &program) != 0 ||
        CPU_EQUAL(&program, &placement->program)) {
        return;
    }
    placement->program = program;
    placement->granted = program;
    cpu_set_t cores;
    memset(&cores, 0xff, sizeof cores); // the kernel cuts this down to the cgroup's cores
    cores = without(cores, without(placement->reserved, program));
    if (sched_setaffinity(0, sizeof cores, &cores) == 0 &&
        sched_getaffinity(0, sizeof cores, &cores) == 0) {
        placement->granted = cores;
    }
    cpu_set_t spare = without(placement->granted, program);
    sched_setaffinity(0, sizeof spare, CPU_COUNT(&spare) ? &spare : &program);
}

bool gpui_leave_program_descriptors(void) {
    if (syscall(CLOSE_RANGE_CALL, 0U, ~0U, CLOSE_RANGE_AND_UNSHARE) == 0) {
        return true;
    }
    // Before Linux 5.9. The copies must go, or they would hold the program's pipes open.
    if (access("/proc/thread-self/fd", R_OK) != 0 || unshare(CLONE_FILES) != 0) {
        return false;
    }
    close(STDIN_FILENO); // makes room, should the table be full
    DIR *copies = opendir("/proc/thread-self/fd");
    for (const struct dirent *entry; copies && (entry = readdir(copies));) {
        int descriptor = (int)strtol(entry->d_name, NULL, 10);
        if (entry->d_name[0] != '.' && descriptor != dirfd(copies)) {
            close(descriptor);
        }
    }
    if (copies) {
        closedir(copies);
    }
    return true;
}
