#include "libgpuinterpose/support/affinity.h"

#include <string.h>

#include "common/system/cores.h"
#include "common/system/proc.h"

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
    if (!placement->program_pid) {
        sched_getaffinity(0, sizeof placement->granted, &placement->granted);
        return;
    }
    cpu_set_t program;
    if (sched_getaffinity(placement->program_pid, sizeof program, &program) != 0 ||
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
