// Records a tiny CUDA job, which is this tool run again, to learn what recording can do here.
#ifndef GPUI_CLI_TRIAL_H
#define GPUI_CLI_TRIAL_H

#include "tools/trace/process.h"

// Set for the job, to "gpu" or "load".
#define GPUI_TRIAL_REQUEST "GPUI_TRIAL_REQUEST"

struct gpui_trial {
    char *problem; // NULL: none
    const char *remedy;
    const struct gpui_process *trace; // NULL with no driver; its file is gone
    gpui_processes processes;
};

// With no driver, it only tries whether the library loads.
struct gpui_trial gpui_run_trial(bool has_driver);
void gpui_trial_free(struct gpui_trial *trial);

// The job itself. Returns its exit status.
int gpui_trial_job(const char *request);

#endif
