// Works on while something goes wrong for its trace, or for itself.
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>

#include "tests/e2e/programs/program.h"

enum {
    FEW_DESCRIPTORS = 64
};

static struct gpu gpu;

static void work(const char *launches) {
    gpu = open_gpu(0);
    errno = EDOM;
    launch_and_wait(&gpu, (int)strtol(launches, NULL, 10));
    FACT("errno", errno);
}

// The test does its mischief while this is stopped.
static void stop_midway(const char *launches) {
    work("1");
    CHECK(raise(SIGSTOP));
    work(launches);
}

static void fill_descriptor_table(void) {
    struct rlimit limit;
    CHECK(getrlimit(RLIMIT_NOFILE, &limit));
    limit.rlim_cur = FEW_DESCRIPTORS;
    CHECK(setrlimit(RLIMIT_NOFILE, &limit));
    while (dup(STDIN_FILENO) >= 0) {
    }
}

static void fill_table_first(const char *launches) {
    fill_descriptor_table();
    work(launches);
}

static void fill_table_midway(const char *launches) {
    work("1");
    fill_descriptor_table();
    work(launches);
}

static void *hang(void *unused) {
    struct gpu other = open_gpu(1);
    launch(&other, 120000 * MS);
    CHECK(cuCtxSynchronize());
    return unused;
}

// One thread hangs, and the other finishes a kernel every few milliseconds until it is ended.
static void work_until_ended(const char *unused) {
    (void)unused;
    CHECK(setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}));
    REQUIRE(signal(SIGSEGV, SIG_DFL) != SIG_ERR); // a sanitizer has a handler
    gpu = open_gpu(0);
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, hang, NULL));
    for (uint64_t steps = 1;; steps++) {
        launch(&gpu, 5 * MS);
        CHECK(cuStreamSynchronize(gpu.stream));
        FACT("steps", steps);
    }
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {
        {"work", work},
        {"stop-midway", stop_midway},
        {"fill-table-first", fill_table_first},
        {"fill-table-midway", fill_table_midway},
        {"until-ended", work_until_ended},
        {0},
    };
    return run_scenario(scenarios, argc, argv);
}
