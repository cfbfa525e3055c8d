#include "libgpuinterpose/lifetime/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/system/clock.h"
#include "common/system/dynamic.h"
#include "common/system/proc.h"
#include "libgpuinterpose/buffers/shared.h"
#include "libgpuinterpose/lifetime/reapers.h"

// The children run in the job's memory, with the thread pointer of a thread that goes on and may
// end. So they call nothing but syscall and clone, and once the recorder runs, nothing that fails
// and so sets errno.
#if __has_attribute(no_stack_protector)
#define IN_CHILD GPUI_UNSANITIZED __attribute__((no_stack_protector))
#else
#define IN_CHILD GPUI_UNSANITIZED __attribute__((optimize("no-stack-protector")))
#endif

// Under this name no sanitizer takes it for a fork.
int libc_clone(int (*run)(void *), void *stack, int flags, void *argument, ...) __asm__("__clone");

enum {
    STACK_BYTES = 32 * 1024,
    CLOSE_RANGE_CALL = 436, // older headers lack it
    JOB_CHECK_NS = 50 * 1000 * 1000,
};

// It is an exec's worth, from a cold disk.
#define SPAWN_LIMIT_NS GPUI_SECOND

static struct {
    const struct gpui_recorder_command *command;
    struct gpui_shared *shared;
    long job_pid;
    long descriptors; // the size of the job's table
    bool parent_stays;
    _Alignas(16) char parent_stack[STACK_BYTES];
    _Alignas(16) char recorder_stack[STACK_BYTES];
} spawn;

IN_CHILD static int become_recorder(void *unused) {
    (void)unused;
    syscall(SYS_execve, spawn.command->loader, spawn.command->arguments,
            spawn.command->environment);
    spawn.shared->spawn_error = errno;
    return 1;
}

IN_CHILD static void leave_job_behind(void) {
    syscall(SYS_setsid);
    syscall(SYS_prctl, PR_SET_NAME, GPUI_RECORDER_PARENT_NAME, 0L, 0L, 0L);
    if (syscall(CLOSE_RANGE_CALL, 0U, ~0U, 0) != 0) { // before Linux 5.9
        for (long descriptor = 0; descriptor < spawn.descriptors; descriptor++) {
            syscall(SYS_close, descriptor);
        }
    }
    // So that no library's message goes to a file that the recorder opens.
    for (int descriptor = 0; descriptor <= STDERR_FILENO; descriptor++) {
        syscall(SYS_openat, AT_FDCWD, "/", O_PATH);
    }
}

#define ALLOW(call)                                                                                \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

// A job that gives up root can still write to this process's stack.
IN_CHILD static void give_up_other_calls(void) {
    static struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        ALLOW(SYS_futex),
        ALLOW(SYS_ppoll),
        ALLOW(SYS_getppid),
        ALLOW(SYS_wait4),
        ALLOW(SYS_exit),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
    };
    static const struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    syscall(SYS_prctl, PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L);
    syscall(SYS_prctl, PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter, 0L, 0L);
}

// `lifeline` is a pipe whose other end only the recorder has.
IN_CHILD static void outlast(long recorder_pid, int lifeline) {
    struct pollfd end = {.fd = lifeline};
    while (syscall(SYS_getppid) == spawn.job_pid) {
        struct timespec limit = {.tv_nsec = JOB_CHECK_NS};
        if (syscall(SYS_ppoll, &end, 1, &limit, NULL, 0) > 0) {
            syscall(SYS_wait4, recorder_pid, NULL, 0, NULL);
            return;
        }
    }
}

IN_CHILD static int be_parent(void *unused) {
    (void)unused;
    leave_job_behind();
    int ends[2] = {-1, -1};
    if (spawn.parent_stays) {
        syscall(SYS_pipe2, ends, 0);
    }
    int pid = libc_clone(become_recorder, spawn.recorder_stack + STACK_BYTES,
                         CLONE_VM | CLONE_VFORK | SIGCHLD, NULL);
    if (pid < 0) {
        spawn.shared->spawn_error = errno;
    } else if (spawn.shared->spawn_error) {
        syscall(SYS_wait4, pid, NULL, 0, NULL);
    }
    bool stays = spawn.parent_stays && !spawn.shared->spawn_error;
    if (stays) {
        syscall(SYS_close, ends[1]);
        syscall(SYS_chdir, "/");
        give_up_other_calls();
    }
    __atomic_store_n(&spawn.shared->recorder_pid, pid, __ATOMIC_RELEASE);
    syscall(SYS_futex, &spawn.shared->recorder_pid, FUTEX_WAKE, 1);
    if (stays) {
        outlast(pid, ends[0]);
    }
    return 0;
}

static long count_descriptors(void) {
    char status[1024];
    gpui_read_small_file("/proc/thread-self/status", status, sizeof status);
    return 2 * (long)gpui_number_after(status, "FDSize:"); // another thread may yet widen it
}

int gpui_spawn_recorder(const struct gpui_recorder_command *command) {
    spawn.command = command;
    spawn.shared = gpui_shared;
    spawn.job_pid = getpid();
    spawn.descriptors = count_descriptors();
    spawn.parent_stays = gpui_job_adopts_orphans();
    // The recorder keeps this mask, so the signals that end a job leave it time to finish.
    uint64_t all = UINT64_MAX;
    uint64_t before = 0;
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &before, sizeof all);
    int pid = libc_clone(be_parent, spawn.parent_stack + STACK_BYTES,
                         CLONE_VM | (spawn.parent_stays ? 0 : CLONE_VFORK), NULL);
    if (pid < 0) {
        gpui_shared->spawn_error = errno;
    } else if (spawn.parent_stays) {
        gpui_wait_on((const uint32_t *)&gpui_shared->recorder_pid, 0, SPAWN_LIMIT_NS);
    } else {
        waitpid(pid, NULL, (int)__WALL);
    }
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &before, NULL, sizeof all);
    return pid > 0 && spawn.parent_stays ? pid : 0;
}
