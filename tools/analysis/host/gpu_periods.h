// When a process was at work on the job's GPUs, and how much, by NVML's sparse samples.
#ifndef GPUI_ANALYSIS_HOST_GPU_PERIODS_H
#define GPUI_ANALYSIS_HOST_GPU_PERIODS_H

#include "tools/analysis/host/slices.h"

// One that spins while it works on the GPU has at least this much of a core meanwhile.
#define GPUI_MIN_WORKING_CORE_SHARE 0.05

struct gpui_gpu_periods {
    GPUI_ARRAY(struct gpui_gpu_period {
        struct gpui_interval when;
        double use_ns;
        double most_share;
    })
    list;
    double use_ns;     // by all samplers together, so perhaps more than once
    double on_core_ns; // these two: of the processes that used the GPU
    double active_ns;  // in which one had GPUI_MIN_WORKING_CORE_SHARE
    // A sample may reach past the run's start or end, and all its use may lie out there.
    bool ran_inside;
    bool ran_at_start;
    bool ran_at_end;
};

// A sample in which it had `share` of the time. They come in order.
void gpui_add_gpu_sample(struct gpui_gpu_periods *periods, struct gpui_interval sample,
                         double share, struct gpui_interval run);

// Leaves `from` empty.
void gpui_move_gpu_periods(struct gpui_gpu_periods *from, struct gpui_gpu_periods *to);

// Once all are added. `spins`: it launches or spins while its work runs.
void gpui_settle_gpu_periods(struct gpui_gpu_periods *periods, struct gpui_interval run,
                             bool spins);

// The most of that time that the job can have lost to it; 0 if it was not at work.
double gpui_most_gpu_share(const struct gpui_gpu_periods *periods, struct gpui_interval when);

static inline bool gpui_ran_on_gpu(const struct gpui_gpu_periods *periods) {
    return periods->ran_inside || (periods->ran_at_start && periods->ran_at_end);
}

#endif
