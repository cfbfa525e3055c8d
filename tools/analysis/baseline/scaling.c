#include "tools/analysis/baseline/scaling.h"

#include <math.h>

#include "tools/analysis/jobs/job.h"

// Where each rank keeps the same work, its kernels vary by less than this.
#define MAX_SPLIT_RATIO 0.85

// Over the whole trace, whose start-up is small beside its steps.
static double threads_per_step(const struct gpui_ledger *ledger) {
    return gpui_has_period(ledger->steps)
               ? gpui_ratio(ledger->profile->launched_threads, (double)ledger->steps->count)
               : 0;
}

uint32_t gpui_job_gpus(const struct gpui_profile *profile) {
    return gpui_world_size(profile->process) * gpui_count_busy_gpus(profile);
}

struct gpui_scaling gpui_measure_scaling(const struct gpui_ledger *alone,
                                         const struct gpui_ledger *shared,
                                         enum gpui_scaling_kind asked, double time_ratio) {
    struct gpui_scaling scaling = {.ranks = gpui_world_size(shared->profile->process),
                                   .baseline_ranks = gpui_world_size(alone->profile->process),
                                   .gpus = gpui_job_gpus(shared->profile),
                                   .baseline_gpus = gpui_job_gpus(alone->profile)};
    if (scaling.gpus <= scaling.baseline_gpus) {
        return (struct gpui_scaling){0};
    }
    // Kernels whose grid is fixed show the split only in their time.
    scaling.work_ratio =
        time_ratio > 0 ? time_ratio : gpui_ratio(threads_per_step(shared), threads_per_step(alone));
    scaling.work_ratio *=
        (double)gpui_count_busy_gpus(alone->profile) / gpui_count_busy_gpus(shared->profile);
    bool split = scaling.work_ratio > 0 && scaling.work_ratio < MAX_SPLIT_RATIO;
    scaling.guessed = asked == GPUI_NO_SCALING;
    scaling.kind = !scaling.guessed ? asked : (split ? GPUI_STRONG_SCALING : GPUI_WEAK_SCALING);
    double more_gpus = (double)scaling.gpus / scaling.baseline_gpus;
    scaling.speedup = gpui_ratio(gpui_step_ns(alone), gpui_step_ns(shared)) *
                      (scaling.kind == GPUI_WEAK_SCALING ? more_gpus : 1);
    scaling.efficiency = scaling.speedup / more_gpus;
    return scaling;
}

struct gpui_ledger gpui_ideal_ledger(const struct gpui_ledger *alone,
                                     const struct gpui_scaling *scaling) {
    struct gpui_ledger ideal = *alone;
    if (scaling->kind == GPUI_STRONG_SCALING) {
        ideal.split = (double)scaling->gpus / scaling->baseline_gpus;
        ideal.units *= ideal.split;
    }
    return ideal;
}
