#include "libgpuinterpose/lifetime/reapers.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/system/proc.h"

#define MARK "gpuinterpose-reaper"

enum {
    MAX_ANCESTORS = 64
};

static bool is_reaper(void) {
    int subreaper = 0;
    syscall(SYS_prctl, PR_GET_CHILD_SUBREAPER, &subreaper, 0L, 0L, 0L);
    return subreaper || getpid() == 1;
}

void gpui_mark_if_reaper(void) {
    static int marked_pid;
    if (!is_reaper() || __atomic_exchange_n(&marked_pid, getpid(), __ATOMIC_RELAXED) == getpid()) {
        return;
    }
    int file = memfd_create(MARK, MFD_CLOEXEC);
    if (file >= 0) {
        madvise(mmap(NULL, 1, PROT_NONE, MAP_PRIVATE, file, 0), 1, MADV_DONTFORK);
        syscall(SYS_close, file); // close itself is a cancellation point
    }
}

static bool is_marked(uint32_t pid) {
    char path[32];
    snprintf(path, sizeof path, "/proc/%u/maps", pid);
    char *maps = gpui_read_whole_file(path);
    bool marked = maps && strstr(maps, "/memfd:" MARK);
    free(maps);
    return marked;
}

bool gpui_job_adopts_orphans(void) {
    if (is_reaper()) {
        return true;
    }
    // By /proc's own numbers, which may be those of an outer namespace.
    char path[32] = "/proc/self/stat";
    struct gpui_proc_stat stat;
    for (int i = 0; i < MAX_ANCESTORS && gpui_read_stat(path, &stat) && stat.parent_pid; i++) {
        if (is_marked(stat.parent_pid)) {
            return true;
        }
        snprintf(path, sizeof path, "/proc/%u/stat", stat.parent_pid);
    }
    return false;
}
