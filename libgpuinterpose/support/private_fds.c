#include "libgpuinterpose/support/private_fds.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "libgpuinterpose/support/own_threads.h"
#include "libgpuinterpose/support/reentry.h"

// From the kernel's interface, which older headers lack.
enum {
    CLOSE_RANGE_CALL = 436,
    CLOSE_RANGE_AND_UNSHARE = 2,
};

static bool leave_program_descriptors(void) {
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

bool gpui_take_descriptors_below(int number) {
    int filler = open("/", O_PATH | O_CLOEXEC);
    while (filler >= 0 && filler < number - 1) {
        filler = dup(filler);
    }
    return filler >= 0;
}

int gpui_descriptor_limit(void) {
    struct rlimit limit;
    bool is_low = getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < INT_MAX;
    return is_low ? (int)limit.rlim_cur : INT_MAX;
}

// The kernel widens the table before it finds that there is nothing to copy.
void gpui_widen_descriptor_table(int number) {
    syscall(SYS_dup3, INT_MAX, number - 1, 0);
}

struct task {
    void (*job)(void *context);
    void *context;
    bool done;
};

static void *run_task(void *argument) {
    struct task *task = argument;
    gpui_inside = true;
    if (leave_program_descriptors()) {
        task->job(task->context);
        task->done = true;
    }
    return NULL;
}

bool gpui_run_apart(void (*job)(void *context), void *context, uint64_t limit_ns) {
    // In the last thread's exit handlers, the end of a new thread would start a second exit.
    if (__atomic_load_n(&gpui_main_thread_left, __ATOMIC_ACQUIRE)) {
        return false;
    }
    struct task *task = malloc(sizeof *task);
    if (!task) {
        return false;
    }
    *task = (struct task){job, context, false};
    pthread_t thread;
    if (gpui_start_thread(&thread, run_task, task) && !gpui_join_within(thread, limit_ns)) {
        return false; // the task stays the thread's
    }
    bool done = task->done;
    free(task);
    return done;
}
