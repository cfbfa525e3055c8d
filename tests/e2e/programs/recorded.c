// Does what could meet the recorder, or upset it.
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "tests/e2e/programs/program.h"

enum {
    THREADS = 2000,
    SMALL_STACK_BYTES = 256 * 1024,
    NOBODY = 65534,
};

static struct gpu gpu;

static void work(const char *unused) {
    (void)unused;
    gpu = open_gpu(0);
    launch_and_wait(&gpu, 5);
}

// The signal is blocked, so that it stays pending across an exec.
static void adopt_orphans(void) {
    sigset_t child_ended;
    sigemptyset(&child_ended);
    sigaddset(&child_ended, SIGCHLD);
    CHECK(pthread_sigmask(SIG_BLOCK, &child_ended, NULL));
    REQUIRE(getpid() == 1 || prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0);
}

static void look_for_children(const char *unused) {
    (void)unused;
    pause_ms(200);
    sigset_t pending;
    CHECK(sigpending(&pending));
    FACT("signalled", sigismember(&pending, SIGCHLD));
    FACT("has_child", waitpid(-1, NULL, WNOHANG) != -1 || errno != ECHILD);
}

static void reap(const char *then) {
    adopt_orphans();
    work("");
    if (strcmp(then, "exec") == 0) {
        REQUIRE(execl("/proc/self/missing", "missing", (char *)NULL) == -1);
        launch_and_wait(&gpu, 1);
        CHECK(execl("/proc/self/exe", "recorded", "look", (char *)NULL));
    }
    look_for_children("");
}

static void launch_worker(const char *unused) {
    (void)unused;
    adopt_orphans();
    pid_t worker = fork();
    if (worker == 0) {
        CHECK(execl("/proc/self/exe", "recorded", "work", (char *)NULL));
    }
    int others = 0;
    for (pid_t ended; (ended = wait(NULL)) > 0;) {
        others += ended != worker;
    }
    FACT("others", others);
}

static pthread_barrier_t all_have_launched;

static void *launch_and_stay(void *unused) {
    CHECK(cuCtxSetCurrent(gpu.context));
    launch(&gpu, 0);
    pthread_barrier_wait(&all_have_launched);
    return unused;
}

static void keep_many_threads(const char *unused) {
    work(unused);
    static pthread_t threads[THREADS];
    pthread_attr_t attributes;
    CHECK(pthread_attr_init(&attributes));
    CHECK(pthread_attr_setstacksize(&attributes, SMALL_STACK_BYTES));
    CHECK(pthread_barrier_init(&all_have_launched, NULL, THREADS));
    for (int i = 0; i < THREADS; i++) {
        CHECK(pthread_create(&threads[i], &attributes, launch_and_stay, NULL));
    }
    for (int i = 0; i < THREADS; i++) {
        CHECK(pthread_join(threads[i], NULL));
    }
    CHECK(cuStreamSynchronize(gpu.stream));
}

// As a wild pointer would, from the middle of the header on. Then it makes no more calls.
static void spoil_shared_memory(const char *unused) {
    work(unused);
    FILE *maps = fopen("/proc/self/maps", "r");
    char line[512];
    while (fgets(line, sizeof line, maps) && !strstr(line, "/SYSV")) {
    }
    uint8_t *start = (uint8_t *)(uintptr_t)strtoull(line, NULL, 16);
    uint64_t random = 1;
    for (size_t at = 4096; at < 2 << 20; at++) {
        random = random * UINT64_C(6364136223846793005) + 1;
        start[at] = (uint8_t)(random >> 56 >> (random >> 32) % 8);
    }
    pause_ms(150);
    raise(SIGSTOP);
}

static void give_up_root(const char *unused) {
    work(unused);
    CHECK(setuid(NOBODY));
    launch_and_wait(&gpu, 20000);
}

// Each launch differs from the last as much as it can, so that its record is long.
static void flood(const char *launches) {
    work("");
    CHECK(raise(SIGSTOP));
    for (long left = strtol(launches, NULL, 10); left > 0; left--) {
        uint64_t duration_ns = 0;
        void *parameters[] = {&duration_ns, NULL};
        unsigned side = left % 2 ? 1 : UINT16_MAX;
        CHECK(cuLaunchKernel(gpu.kernel, side * side / 2 + 1, side, side, 1, 1, 1, 0, gpu.stream,
                             parameters, NULL));
    }
    FILE *status = fopen("/proc/self/status", "r");
    for (char line[256]; fgets(line, sizeof line, status);) {
        if (strncmp(line, "RssShmem:", strlen("RssShmem:")) == 0) {
            FACT("shared_kib", strtoull(line + strlen("RssShmem:"), NULL, 10));
        }
    }
    fclose(status);
}

// Until the loader refuses one.
static void load_all(const char *folder) {
    work("");
    pause_ms(400); // by then all that samples has started
    char path[PATH_MAX];
    int loaded = 0;
    do {
        snprintf(path, sizeof path, "%s/%d.so", folder, loaded);
    } while (dlopen(path, RTLD_NOW) && ++loaded);
    FACT("loaded", loaded);
}

static void take_memory(const char *bytes) {
    work("");
    FACT("mapped", mmap(NULL, strtoul(bytes, NULL, 10), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
                        0) != MAP_FAILED);
}

static bool leaves_by_exec;
static bool leaves_by_exit;

static void leave_at_once(int number) {
    (void)number;
    FACT("left_ns", sim_now_ns()); // the loop that this interrupts does not print
    if (leaves_by_exec) {
        execl("/bin/true", "true", (char *)NULL);
    }
    (leaves_by_exit ? exit : _exit)(0);
}

static void leave_in_handler(const char *how) {
    FACT("started", 1); // so that the handler need not allocate a buffer
    work("");
    leaves_by_exec = strcmp(how, "exec") == 0;
    leaves_by_exit = strcmp(how, "exit") == 0;
    CHECK(sigaction(SIGALRM, &(struct sigaction){.sa_handler = leave_at_once}, NULL));
    CHECK(setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 20000}}, NULL));
    for (;;) {
        launch(&gpu, 0);
    }
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {
        {"work", work},
        {"look", look_for_children},
        {"reap", reap},
        {"launcher", launch_worker},
        {"many-threads", keep_many_threads},
        {"spoil", spoil_shared_memory},
        {"flood", flood},
        {"load-all", load_all},
        {"take-memory", take_memory},
        {"setuid", give_up_root},
        {"leave-in-handler", leave_in_handler},
        {0},
    };
    return run_scenario(scenarios, argc, argv);
}
