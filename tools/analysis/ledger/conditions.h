// The state of the host, of the job's cgroup and of the GPUs.
#ifndef GPUI_ANALYSIS_LEDGER_CONDITIONS_H
#define GPUI_ANALYSIS_LEDGER_CONDITIONS_H

#include <sched.h>

#include "tools/analysis/host/window_samples.h"
#include "tools/analysis/ledger/thresholds.h"
#include "tools/analysis/ledger/uses.h"

enum gpui_throttle {
    GPUI_THROTTLE_HEAT,
    GPUI_THROTTLE_HARDWARE,
    GPUI_THROTTLE_POWER_CAP,
    GPUI_THROTTLES,
};

struct gpui_gpu_clock_sums {
    double sampled_ns;
    double busy_ns;   // with anyone's kernels, even where NVML lists no client
    double others_ns; // in which a process other than the job had a context there
    double kernel_ns; // the job's, while the clock was known
    double kernel_mhz_ns;
    double throttled_ns[GPUI_THROTTLES]; // of kernel_ns; a sample counts for its first reason
    double slowed_ns[GPUI_THROTTLES];    // of that, what the highest clock would have saved
};

struct gpui_condition_sums {
    double sampled_ns; // how much of the time the host was sampled
    double busy_ns;
    double unseen_ns;
    double runnable_thread_ns;
    double idle_ns[GPUI_MAX_CORES];
    double io_stall_ns;
    double reclaimed_bytes;
    double refaulted_bytes;
    double probes;
    double probe_speed; // summed inverses of their times, so that an interrupted one counts little
    double throttled_periods;
    double memory_stall_ns;                         // of its cgroup
    struct gpui_gpu_clock_sums gpus[GPUI_MAX_GPUS]; // in the order of the host's state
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
};

// What does not add up over time.
struct gpui_host_state {
    uint64_t cores;
    uint64_t available_bytes;       // the least
    struct gpui_group_signal group; // the latest; its texts are the job's own
    struct gpui_gpu_state gpus[GPUI_MAX_GPUS];
    size_t gpu_count;
};

// `kernel_ns` is the job's in this window.
void gpui_conditions_add(struct gpui_condition_sums *sums, struct gpui_host_state *state,
                         const struct gpui_profile *profile,
                         const struct gpui_window_samples *samples, double kernel_ns);

// Those that idled nearly throughout.
cpu_set_t gpui_idle_cores(const struct gpui_condition_sums *sums);

// Of the reasons that another card in the case can bring about. A power cap is each card's own.
static inline double gpui_from_outside(const double *by_reason) {
    return by_reason[GPUI_THROTTLE_HEAT] + by_reason[GPUI_THROTTLE_HARDWARE];
}

// Whether its power cap held its clock down, more than heat or the supply did.
static inline bool gpui_is_mostly_capped(const struct gpui_gpu_clock_sums *gpu) {
    bool slowed = gpui_from_outside(gpu->slowed_ns) + gpu->slowed_ns[GPUI_THROTTLE_POWER_CAP] > 0;
    const double *weights = slowed ? gpu->slowed_ns : gpu->throttled_ns;
    return weights[GPUI_THROTTLE_POWER_CAP] > gpui_from_outside(weights);
}

#endif
