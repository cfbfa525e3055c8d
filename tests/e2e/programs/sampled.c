// Does, while the samplers are at work, what they could disturb.
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/wait.h>

#include "tests/e2e/programs/program.h"

#define RUN_NS (700 * MS)

enum {
    DESCRIPTORS = 64,
    HANG_SECONDS = 10,
};

// Closes all but the standard three and opens others, as a daemon does, again and again.
static void reuse_descriptors(const char *unused) {
    (void)unused;
    struct gpu gpu = open_gpu(0);
    for (uint64_t end_ns = sim_now_ns() + RUN_NS; sim_now_ns() < end_ns;) {
        for (int descriptor = 3; descriptor < DESCRIPTORS; descriptor++) {
            close(descriptor);
        }
        sim_sleep_until(sim_now_ns() + MS);
        for (int descriptor = 3; descriptor < DESCRIPTORS; descriptor++) {
            REQUIRE(open("/proc/self/exe", O_RDONLY) == descriptor);
        }
        sim_sleep_until(sim_now_ns() + 5 * MS);
        for (int descriptor = 3; descriptor < DESCRIPTORS; descriptor++) {
            REQUIRE(lseek(descriptor, 0, SEEK_CUR) == 0);
        }
    }
    launch_and_wait(&gpu, 1);
}

// Each child asks NVML itself, and hangs if it was forked while the sampler held NVML's lock.
static void fork_and_ask_nvml(const char *unused) {
    (void)unused;
    void *nvml = dlopen("libnvidia-ml.so.1", RTLD_NOW);
    REQUIRE(nvml != NULL);
    int (*count_gpus)(unsigned *) = AS(*count_gpus, dlsym(nvml, "nvmlDeviceGetCount_v2"));
    struct gpu gpu = open_gpu(0);
    for (uint64_t end_ns = sim_now_ns() + RUN_NS; sim_now_ns() < end_ns;) {
        pid_t child = fork();
        if (child == 0) {
            unsigned count = 0;
            alarm(HANG_SECONDS);
            _exit(count_gpus(&count));
        }
        int status = 0;
        REQUIRE(waitpid(child, &status, 0) == child && status == 0);
        launch_and_wait(&gpu, 1);
    }
}

static void fail(void *unused) {
    (void)unused;
    abort();
}

// Leaves its files for exit to flush, after all destructors.
static void leave_files_open(const char *unused) {
    (void)unused;
    pthread_key_t key;
    CHECK(pthread_key_create(&key, fail));
    for (int i = 0; i < 10; i++) {
        FILE *file = fdopen(dup(STDERR_FILENO), "w");
        REQUIRE(file && fputc('x', file) == 'x');
    }
    struct gpu gpu = open_gpu(0);
    launch_and_wait(&gpu, 1);
    sim_sleep_until(sim_now_ns() + 2 * RUN_NS);
}

static void become_another_program(const char *unused) {
    (void)unused;
    struct gpu gpu = open_gpu(0);
    launch_and_wait(&gpu, 1);
    CHECK(execlp("true", "true", (char *)NULL));
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {
        {"descriptors", reuse_descriptors},
        {"fork", fork_and_ask_nvml},
        {"open-files", leave_files_open},
        {"exec", become_another_program},
        {0},
    };
    return run_scenario(scenarios, argc, argv);
}
