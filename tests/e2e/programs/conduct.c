// Prints what a program can see of its own signals, descriptors and exit. Traced, it must print the
// same.
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "tests/e2e/programs/program.h"

enum {
    ROUNDS = 50,
    STATUS = 7,
    // By then every thread of the library has started and had a turn.
    SETTLE_MS = 350,
    DESCRIPTOR_LIMIT = 4096,
};

static struct gpu gpu;
static volatile sig_atomic_t handled;
static volatile sig_atomic_t handled_elsewhere;

static void work(void) {
    gpu = open_gpu(0);
    launch_and_wait(&gpu, 1);
}

static void count_signal(int number) {
    (void)number;
    handled++;
    handled_elsewhere += syscall(SYS_gettid) != getpid();
}

static void handle(int number) {
    CHECK(sigaction(number, &(struct sigaction){.sa_handler = count_signal}, NULL));
}

static sigset_t block(int number) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    CHECK(pthread_sigmask(SIG_BLOCK, &set, NULL));
    return set;
}

static void print_signal_state(const char *unused) {
    (void)unused;
    sigset_t mask;
    sigset_t pending;
    CHECK(pthread_sigmask(SIG_BLOCK, NULL, &mask));
    CHECK(sigpending(&pending));
    for (int number = 1; number <= SIGRTMAX; number++) {
        struct sigaction action = {0};
        sigaction(number, NULL, &action);
        printf("signal_%d %d%d%d%d%d\n", number, action.sa_handler == SIG_DFL,
               action.sa_handler == SIG_IGN, action.sa_handler == count_signal,
               sigismember(&mask, number), sigismember(&pending, number));
    }
}

static void keep_signal_state(const char *then) {
    handle(SIGBUS);
    REQUIRE(signal(SIGHUP, SIG_IGN) != SIG_ERR);
    block(SIGPIPE);
    CHECK(raise(SIGPIPE));
    work();
    pause_ms(SETTLE_MS);
    if (strcmp(then, "exec") == 0) {
        CHECK(execl("/proc/self/exe", "conduct", "print-signal-state", (char *)NULL));
    }
    print_signal_state("");
}

// Each signal goes to the whole process, so any thread that does not block it may get it.
static void receive_signals(const char *unused) {
    (void)unused;
    handle(SIGCHLD);
    work();
    pause_ms(SETTLE_MS);
    FACT("children_ended", handled);
    FACT("has_no_child", waitpid(-1, NULL, WNOHANG | __WALL) == -1 && errno == ECHILD);

    sigset_t awaited = block(SIGTERM); // only now, after the library's threads have started
    int number = 0;
    for (int i = 0; i < ROUNDS; i++) {
        CHECK(kill(getpid(), SIGTERM));
        launch_and_wait(&gpu, 1);
        CHECK(sigwait(&awaited, &number));
    }
    FACT("awaited", number);

    sigset_t child_ended = block(SIGCHLD);
    pid_t child = fork();
    if (child == 0) {
        _exit(STATUS);
    }
    siginfo_t info;
    FACT("its_own_child", sigwaitinfo(&child_ended, &info) == SIGCHLD && info.si_pid == child);
    FACT("child_status", info.si_status);

    int ends[2];
    char byte = 0;
    int interrupted = 0;
    CHECK(pipe(ends));
    handle(SIGALRM);
    CHECK(setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL));
    for (int i = 0; i < ROUNDS; i++) {
        launch(&gpu, MS);
        CHECK(cuStreamSynchronize(gpu.stream));
        interrupted += read(ends[0], &byte, 1) == -1 && errno == EINTR;
    }
    FACT("interrupted", interrupted);
    FACT("handled_elsewhere", handled_elsewhere);
}

static void warn_into_a_closed_pipe(const char *unused) {
    (void)unused;
    int ends[2];
    CHECK(pipe(ends));
    REQUIRE(close(ends[0]) == 0 && dup2(ends[1], STDERR_FILENO) == STDERR_FILENO);
    work();
    print_signal_state("");
}

static void list_descriptors(const char *unused) {
    (void)unused;
    for (int descriptor = 0; descriptor < DESCRIPTOR_LIMIT; descriptor++) {
        if (fcntl(descriptor, F_GETFD) >= 0) {
            printf("open_%d 1\n", descriptor);
        }
    }
}

// Loading NVML takes a descriptor for a moment, as loading any library does.
static void print_next_descriptor(const char *name) {
    int lowest = DESCRIPTOR_LIMIT;
    for (int attempt = 0; attempt < 3; attempt++) {
        int descriptor = open("/dev/null", O_RDONLY);
        lowest = descriptor < lowest ? descriptor : lowest;
        close(descriptor);
        pause_ms(20);
    }
    FACT(name, lowest);
}

static void use_descriptors(const char *closed_at_first) {
    if (strcmp(closed_at_first, "stdin") == 0) {
        close(STDIN_FILENO);
    }
    work();
    print_next_descriptor("next_at_first");
    pause_ms(SETTLE_MS);
    print_next_descriptor("next_later");
    CHECK(execl("/proc/self/exe", "conduct", "list-descriptors", (char *)NULL));
}

static void *write_to_closed_descriptor(void *stop) {
    static const char text[] = "a line for the lowest number, which is closed\n";
    while (!__atomic_load_n((bool *)stop, __ATOMIC_RELAXED)) {
        if (write(STDIN_FILENO, text, sizeof text) > 0) {
            _exit(1);
        }
    }
    return NULL;
}

// As a daemon does, one of whose threads logs on. The trace has to grow meanwhile.
static void close_everything(const char *launches) {
    work();
    for (int descriptor = 0; descriptor < DESCRIPTOR_LIMIT; descriptor++) {
        close(descriptor);
    }
    bool stop = false;
    pthread_t writer;
    CHECK(pthread_create(&writer, NULL, write_to_closed_descriptor, &stop));
    launch_and_wait(&gpu, (int)strtol(launches, NULL, 10));
    __atomic_store_n(&stop, true, __ATOMIC_RELAXED);
    CHECK(pthread_join(writer, NULL));
    _exit(STATUS);
}

static bool works_in_destructor;

static void work_late(void) {
    work();
    FACT("late_work", 1);
}

__attribute__((destructor)) static void destroy(void) {
    if (works_in_destructor) {
        work_late();
    }
}

static void call_at_exit(const char *first_call_in) {
    works_in_destructor = true;
    if (strcmp(first_call_in, "destructor") != 0) {
        CHECK(atexit(work_late));
    }
    if (strcmp(first_call_in, "main") == 0) {
        work();
        CHECK(atexit(work_late));
    }
    exit(STATUS);
}

static void leave_output_unwritten(const char *unused) {
    (void)unused;
    works_in_destructor = true;
    work();
    FACT("written", 1);
    fputs("unfinished line", stdout);
    _exit(STATUS);
}

static void reset_device(const char *unused) {
    (void)unused;
    work();
    CUfunction before = gpu.kernel;
    FACT("reset", cuDevicePrimaryCtxReset_v2(0));
    FACT("stale_launch", cuLaunchKernel(before, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL));
    CHECK(cuModuleLoadData(&gpu.module, "image"));
    CHECK(cuModuleGetFunction(&gpu.kernel, gpu.module, "after_reset"));
    FACT("same_handle", gpu.kernel == before);
    launch_and_wait(&gpu, 2);
}

// The capture stays open while every thread of the library has a turn.
static void capture(const char *unused) {
    (void)unused;
    work();
    CUgraph graph = NULL;
    CUgraphExec runnable = NULL;
    CHECK(cuStreamBeginCapture_v2(gpu.stream, 0));
    launch(&gpu, 1000);
    pause_ms(SETTLE_MS);
    launch(&gpu, 1000);
    FACT("ended", cuStreamEndCapture(gpu.stream, &graph));
    CHECK(cuGraphInstantiateWithFlags(&runnable, graph, 0));
    FACT("launched", cuGraphLaunch(runnable, gpu.stream));
    CHECK(cuStreamSynchronize(gpu.stream));
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {
        {"signal-state", keep_signal_state},
        {"print-signal-state", print_signal_state},
        {"receive-signals", receive_signals},
        {"closed-pipe", warn_into_a_closed_pipe},
        {"descriptors", use_descriptors},
        {"list-descriptors", list_descriptors},
        {"close-everything", close_everything},
        {"at-exit", call_at_exit},
        {"_exit", leave_output_unwritten},
        {"reset", reset_device},
        {"capture", capture},
        {0},
    };
    return run_scenario(scenarios, argc, argv);
}
