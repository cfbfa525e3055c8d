// The state of the host, of the job's cgroup and of the GPUs, summed over the steady time.
#ifndef GPUI_ANALYSIS_LEDGER_CONDITIONS_H
#define GPUI_ANALYSIS_LEDGER_CONDITIONS_H

#include <sched.h>

#include "tools/analysis/host/window_samples.h"

enum gpui_throttle {
    GPUI_THROTTLE_HEAT,
    GPUI_THROTTLE_HARDWARE,
    GPUI_THROTTLE_POWER_CAP,
    GPUI_THROTTLES,
};

struct gpui_gpu_state {
    const char *uuid;
    uint64_t device; // as the job numbers it; 0: it gave this one no work
    struct gpui_gpu_signal latest;
    uint64_t flags;   // all that it had
    uint64_t celsius; // these four: the highest
    uint64_t milliwatts;
    uint64_t link_generation;
    uint64_t link_width;
    double sampled_ns;
    double busy_ns;      // with anyone's kernels, even where NVML lists no client
    bool has_others;     // a process other than the job had a context there
    bool has_other_jobs; // and was not one of its ranks, which often leave an idle one on GPU 0
    double kernel_ns;    // the job's, while the clock was known
    double kernel_mhz_ns;
    double throttled_ns[GPUI_THROTTLES]; // of kernel_ns; a sample counts for its first reason
    double slowed_ns[GPUI_THROTTLES];    // of that, what the highest clock would have saved
};

struct gpui_conditions {
    double sampled_ns; // how much of the time the host was sampled
    uint64_t cores;
    double busy_ns;
    double unseen_ns;
    double runnable_thread_ns;
    double idle_ns[GPUI_MAX_CORES];
    double io_stall_ns;
    double reclaimed_bytes;
    double refaulted_bytes;
    uint64_t available_bytes; // the least
    struct gpui_durations probe;
    struct gpui_group_signal group; // the latest; its texts are the job's own
    double throttled_periods;
    double memory_stall_ns; // of its cgroup
    GPUI_ARRAY(struct gpui_gpu_state) gpus;
};

// Also sums each neighbour's activity. `kernel_ns` and `steps` are the job's in this window.
void gpui_conditions_add(struct gpui_conditions *conditions, const struct gpui_profile *profile,
                         const struct gpui_window_samples *samples, double kernel_ns, double steps);

void gpui_conditions_free(struct gpui_conditions *conditions);

// Those that idled nearly throughout.
cpu_set_t gpui_idle_cores(const struct gpui_conditions *conditions);

// Of the job's GPUs, the one whose clock was lowest; NULL if none was sampled.
const struct gpui_gpu_state *gpui_slowest_gpu(const struct gpui_conditions *conditions);

// NULL if NVML told nothing of it.
const struct gpui_gpu_state *gpui_gpu_state_of(const struct gpui_conditions *conditions,
                                               const char *uuid);

static inline double gpui_busy_share(const struct gpui_gpu_state *gpu) {
    return gpui_ratio(gpu->busy_ns, gpu->sampled_ns);
}

static inline double gpui_clock_mhz(const struct gpui_gpu_state *gpu) {
    return gpu ? gpui_ratio(gpu->kernel_mhz_ns, gpu->kernel_ns) : 0;
}

#endif
