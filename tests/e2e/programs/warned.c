// Makes its first CUDA call with descriptor 2 in some state.
#include <fcntl.h>

#include "tests/e2e/programs/program.h"

static void work(const char *unused) {
    (void)unused;
    struct gpu gpu = open_gpu(0);
    launch_and_wait(&gpu, 1);
}

static void work_with_data_file(const char *path) {
    close(STDERR_FILENO);
    REQUIRE(open(path, O_WRONLY | O_CREAT, 0600) == STDERR_FILENO);
    work(NULL);
    REQUIRE(write(STDERR_FILENO, "data", 4) == 4);
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {
        {"work", work},
        {"data-file", work_with_data_file},
        {0},
    };
    return run_scenario(scenarios, argc, argv);
}
