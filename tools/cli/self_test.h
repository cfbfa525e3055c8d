// Records a tiny CUDA job, which is this tool run again, to learn what recording can do here.
#ifndef GPUI_CLI_SELF_TEST_H
#define GPUI_CLI_SELF_TEST_H

#include "tools/trace/process.h"

// Set for the job, to "gpu" or "load".
#define GPUI_SELF_TEST_REQUEST "GPUI_TRIAL_REQUEST"

struct gpui_self_test {
    char *problem; // NULL: none
    const char *remedy;
    const struct gpui_process *trace; // NULL with no driver; its file is gone
    gpui_processes processes;
};

// With no driver, it only tries whether the library loads.
struct gpui_self_test gpui_run_self_test(bool has_driver);
void gpui_self_test_free(struct gpui_self_test *self_test);

// The job itself. Returns its exit status.
int gpui_self_test_job(const char *request);

#endif
