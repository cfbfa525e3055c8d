#include "tools/analysis/ranks/scaling.h"

#include <math.h>

#include "tools/analysis/ranks/team.h"

// Where each rank keeps the same work, its kernels vary by less than this.
#define MAX_SPLIT_RATIO 0.85

// Over the whole trace, whose start-up is small beside its steps.
static double threads_per_step(const struct gpui_ledger *ledger) {
    return gpui_has_period(&ledger->steps)
               ? gpui_ratio(ledger->summary->launched_threads, (double)ledger->steps.count)
               : 0;
}

struct gpui_scaling gpui_measure_scaling(const struct gpui_ledger *alone,
                                         const struct gpui_ledger *shared,
                                         enum gpui_scaling_kind asked, double time_ratio) {
    struct gpui_scaling scaling = {.ranks = gpui_world_size(shared->summary->process),
                                   .baseline_ranks = gpui_world_size(alone->summary->process)};
    if (scaling.ranks <= scaling.baseline_ranks) {
        return (struct gpui_scaling){0};
    }
    // Kernels whose grid is fixed show the split only in their time.
    scaling.work_ratio =
        time_ratio > 0 ? time_ratio : gpui_ratio(threads_per_step(shared), threads_per_step(alone));
    bool split = scaling.work_ratio > 0 && scaling.work_ratio < MAX_SPLIT_RATIO;
    scaling.guessed = asked == GPUI_NO_SCALING;
    scaling.kind = !scaling.guessed ? asked : (split ? GPUI_STRONG_SCALING : GPUI_WEAK_SCALING);
    double more_ranks = (double)scaling.ranks / scaling.baseline_ranks;
    scaling.speedup = gpui_ratio(gpui_step_ns(alone), gpui_step_ns(shared)) *
                      (scaling.kind == GPUI_WEAK_SCALING ? more_ranks : 1);
    scaling.efficiency = scaling.speedup / more_ranks;
    return scaling;
}

struct gpui_ledger gpui_ideal_ledger(const struct gpui_ledger *alone,
                                     const struct gpui_scaling *scaling) {
    struct gpui_ledger ideal = *alone;
    if (scaling->kind == GPUI_STRONG_SCALING) {
        ideal.split = (double)scaling->ranks / scaling->baseline_ranks;
        ideal.units *= ideal.split;
    }
    return ideal;
}
