// What processes may have done between two sweeps of the sampler, which can be seconds apart.
#ifndef GPUI_ANALYSIS_HOST_UNSEEN_RUNS_H
#define GPUI_ANALYSIS_HOST_UNSEEN_RUNS_H

#include "common/system/clock.h"
#include "tools/analysis/host/host_process.h"

// The sampler sweeps again, and describes an idle process again, within this long.
#define GPUI_LONGEST_SWEEP_NS (15 * GPUI_SECOND)

// Over a longer time than this, a sample's mean does not hold for each window.
#define GPUI_LONG_SWEEP_NS (500 * GPUI_MS)

struct gpui_unseen_run {
    struct gpui_interval when;
    struct gpui_host_process *owner;
    double load;        // at most, in cores
    double driver_load; // in the kernel, with the driver open
    bool may_use_disk;
};

typedef GPUI_ARRAY(struct gpui_unseen_run) gpui_unseen_runs;

// A first sample begins at the sweep before, when the process may not have been there yet.
struct gpui_interval gpui_sampled_life(const struct gpui_host_process *process,
                                       struct gpui_span span);

// `next_sweep_ns` is the first that missed the process.
void gpui_add_unseen_runs(gpui_unseen_runs *runs, const struct gpui_host_process *process,
                          uint64_t next_sweep_ns);

#endif
