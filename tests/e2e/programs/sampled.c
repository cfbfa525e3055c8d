// Does, while the samplers are at work, what they could disturb.
#include <fcntl.h>

#include "tests/e2e/programs/program.h"

#define RUN_NS (700 * MS)

enum {
    DESCRIPTORS = 64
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

static void become_another_program(const char *unused) {
    (void)unused;
    struct gpu gpu = open_gpu(0);
    launch_and_wait(&gpu, 1);
    CHECK(execlp("true", "true", (char *)NULL));
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {
        {"descriptors", reuse_descriptors},
        {"exec", become_another_program},
        {0},
    };
    return run_scenario(scenarios, argc, argv);
}
