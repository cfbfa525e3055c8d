// Ends, forks and spends its time in the ways that a trace must tell apart.
#include <pthread.h>
#include <sys/wait.h>

#include "tests/e2e/programs/program.h"

enum {
    KERNELS = 5,
    STATUS = 7,
};

static struct gpu gpu;

static void work(void) {
    gpu = open_gpu(0);
    launch_and_wait(&gpu, KERNELS);
}

static void end(const char *how) {
    work();
    if (strcmp(how, "_exit") == 0) {
        _exit(STATUS);
    }
    exit(STATUS);
}

static void replace(const char *unused) {
    (void)unused;
    work();
    CHECK(execl("/proc/self/exe", "lifetime", "end", "exit", (char *)NULL));
}

static void hang(const char *unused) {
    (void)unused;
    work();
    launch(&gpu, 120000 * MS);
    CHECK(cuStreamSynchronize(gpu.stream));
}

static void hang_after_failed_exec(const char *unused) {
    gpu = open_gpu(0);
    REQUIRE(execl("/proc/self/missing", "missing", (char *)NULL) == -1);
    hang(unused);
}

static void leave_work_unfinished(const char *unused) {
    (void)unused;
    work();
    launch(&gpu, 120000 * MS);
}

static void fork_worker(const char *task) {
    work();
    pid_t child = fork();
    if (child == 0) {
        if (strcmp(task, "cuda") == 0) {
            launch_and_wait(&gpu, 2);
        }
        _exit(0);
    }
    int status = 0;
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
    FACT("child", child);
    launch_and_wait(&gpu, KERNELS);
}

static void *burn(void *unused) {
    pthread_setname_np(pthread_self(), "burner");
    while (sim_clock_ns(CLOCK_THREAD_CPUTIME_ID) < 200 * MS) {
    }
    // A thread's last moments can be seen only while it exists.
    sim_sleep_until(sim_now_ns() + 300 * MS);
    printf("%d 0\n", (int)gettid());
    return unused;
}

static void burn_in_threads(const char *unused) {
    (void)unused;
    work();
    sim_sleep_until(sim_now_ns() + 100 * MS);
    pthread_t threads[2];
    for (int i = 0; i < 2; i++) {
        CHECK(pthread_create(&threads[i], NULL, burn, NULL));
    }
    for (int i = 0; i < 2; i++) {
        CHECK(pthread_join(threads[i], NULL));
    }
    launch(&gpu, 200 * MS);
    CHECK(cuStreamSynchronize(gpu.stream));
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {
        {"end", end},
        {"exec", replace},
        {"hang", hang},
        {"hang-after-failed-exec", hang_after_failed_exec},
        {"unfinished", leave_work_unfinished},
        {"fork", fork_worker},
        {"burn", burn_in_threads},
        {0},
    };
    return run_scenario(scenarios, argc, argv);
}
