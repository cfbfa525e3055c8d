// Follows a sleeping job to the threads and worker processes that were busy meanwhile.
#ifndef GPUI_ANALYSIS_LEDGER_LOADERS_H
#define GPUI_ANALYSIS_LEDGER_LOADERS_H

#include "tools/analysis/ledger/job_threads.h"

// Workers that run side by side count as one: the busiest one's time, in the states of them all.
struct gpui_loader_window {
    double busy_ns;
    double state_ns[GPUI_BUCKETS]; // on a core, runnable, throttled, storage and network
    double idle_ns;                // the longest that a thread waited for a request or a timer
    double request_ns;
    double all_runnable_ns; // summed over the threads
    const struct gpui_job_thread *busiest;
};

struct gpui_loader_sums {
    double state_ns[GPUI_BUCKETS];  // whether or not the job waited for them
    double costly_ns[GPUI_BUCKETS]; // of that, the most that the job can have waited for
    double all_runnable_ns;
    double all_throttled_ns;
};

// The one that the job waited for longest in a window.
struct gpui_main_loader {
    uint64_t pid;
    const char *name;
    const char *affinity;
    double awaited_ns;
};

struct gpui_loader_window gpui_follow_loaders(const struct gpui_job_threads *job_threads);

// `awaited_ns` is how long the GPU had nothing while the job slept for them.
void gpui_loaders_add(struct gpui_loader_sums *loaders, struct gpui_main_loader *main_loader,
                      const struct gpui_loader_window *window, double throttled_share,
                      double awaited_ns);

#endif
