// Starts children and threads in every way, while other threads keep calling CUDA.
#include <pthread.h>
#include <spawn.h>
#include <sys/wait.h>

#include "tests/e2e/programs/program.h"

enum {
    CALLERS = 3,
    CHILDREN = 40,
    BRIEF_THREADS = 4000,
    THREADS_AT_ONCE = 8,
    LATE_LAUNCHES = 30000,
    STATUS = 7,
    HANG_SECONDS = 30,
};

static struct gpu gpu;
static bool stop;
static uint64_t launches;

// A failed call takes a stack, and with that the most locks.
static void *keep_calling(void *unused) {
    CHECK(cuCtxSetCurrent(gpu.context));
    while (!__atomic_load_n(&stop, __ATOMIC_RELAXED)) {
        launch_and_wait(&gpu, 4);
        REQUIRE(cuMemFree_v2(1) != CUDA_SUCCESS);
        __atomic_fetch_add(&launches, 4, __ATOMIC_RELAXED);
    }
    return unused;
}

static pid_t start_child(const char *how) {
    static char name[] = "family";
    static char scenario[] = "child";
    char *const arguments[] = {name, scenario, NULL};
    pid_t child = 0;
    if (strcmp(how, "posix_spawn") == 0) {
        CHECK(posix_spawn(&child, "/proc/self/exe", NULL, NULL, arguments, environ));
    } else if (strncmp(how, "vfork", strlen("vfork")) == 0) {
        const char *path = strcmp(how, "vfork") == 0 ? "/proc/self/exe" : "/proc/self/missing";
        // NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.vfork): it is what is tested
        if ((child = vfork()) == 0) {
            execv(path, arguments);
            _exit(STATUS);
        }
    } else if ((child = fork()) == 0) {
        alarm(HANG_SECONDS);
        if (strcmp(how, "fork-and-call") == 0) {
            launch_and_wait(&gpu, 1);
        } else if (strcmp(how, "fork-and-exec") == 0) {
            execv("/proc/self/exe", arguments);
        }
        exit(STATUS);
    }
    return child;
}

static void be_a_child(const char *unused) {
    (void)unused;
    exit(STATUS);
}

static int status_of(pid_t child) {
    int status = 0;
    REQUIRE(waitpid(child, &status, 0) == child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

static void start_children(const char *how) {
    gpu = open_gpu(0);
    pthread_t callers[CALLERS];
    for (int i = 0; i < CALLERS; i++) {
        CHECK(pthread_create(&callers[i], NULL, keep_calling, NULL));
    }
    int well = 0;
    for (int i = 0; i < CHILDREN; i++) {
        well += status_of(start_child(how)) == STATUS;
    }
    __atomic_store_n(&stop, true, __ATOMIC_RELAXED);
    for (int i = 0; i < CALLERS; i++) {
        CHECK(pthread_join(callers[i], NULL));
    }
    FACT("children", well);
    FACT("launches", launches);
}

// The child ends when this thread, its only one, returns.
static void *fork_and_return(void *unused) {
    pid_t child = fork();
    if (child == 0) {
        launch_and_wait(&gpu, 1);
        return unused;
    }
    // No signal could end a child in which only the library's threads are left.
    int status = -1;
    uint64_t deadline_ns = sim_now_ns() + MS * 1000 * HANG_SECONDS;
    while (waitpid(child, &status, WNOHANG) == 0) {
        pause_ms(5);
        REQUIRE(sim_now_ns() < deadline_ns || kill(child, SIGKILL) == 0);
    }
    FACT("child_status", status);
    return unused;
}

static void fork_from_a_thread(const char *unused) {
    (void)unused;
    gpu = open_gpu(0);
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, fork_and_return, NULL));
    CHECK(pthread_join(thread, NULL));
}

static void launch_at_exit(void) {
    CHECK(cuCtxSetCurrent(gpu.context));
    launch_and_wait(&gpu, LATE_LAUNCHES);
    FACT("launches", LATE_LAUNCHES);
}

// libc then counts no thread, and would start a second exit at the end of any new one.
static void exit_with_the_last_thread(const char *unused) {
    (void)unused;
    gpu = open_gpu(0);
    CHECK(atexit(launch_at_exit));
    pthread_exit(NULL);
}

static void launch_at_thread_exit(void *unused) {
    (void)unused;
    launch(&gpu, 0);
}

static void *live_briefly(void *key) {
    CHECK(cuCtxSetCurrent(gpu.context));
    CHECK(pthread_setspecific(*(pthread_key_t *)key, key));
    launch(&gpu, 0);
    return NULL;
}

static void start_brief_threads(const char *unused) {
    (void)unused;
    gpu = open_gpu(0);
    pthread_key_t key; // made after the library's, so its destructor runs after the library's
    CHECK(pthread_key_create(&key, launch_at_thread_exit));
    for (int started = 0; started < BRIEF_THREADS; started += THREADS_AT_ONCE) {
        pthread_t threads[THREADS_AT_ONCE];
        for (int i = 0; i < THREADS_AT_ONCE; i++) {
            CHECK(pthread_create(&threads[i], NULL, live_briefly, &key));
        }
        for (int i = 0; i < THREADS_AT_ONCE; i++) {
            CHECK(pthread_join(threads[i], NULL));
        }
    }
    CHECK(cuStreamSynchronize(gpu.stream));
    FACT("launches", 2 * BRIEF_THREADS);
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {
        {"children", start_children},
        {"child", be_a_child},
        {"fork-from-a-thread", fork_from_a_thread},
        {"last-thread", exit_with_the_last_thread},
        {"brief-threads", start_brief_threads},
        {0},
    };
    return run_scenario(scenarios, argc, argv);
}
