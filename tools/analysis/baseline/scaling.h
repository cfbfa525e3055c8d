// Compares a run with one on fewer ranks or GPUs: how much of what the added ones could give, they
// gave.
#ifndef GPUI_ANALYSIS_BASELINE_SCALING_H
#define GPUI_ANALYSIS_BASELINE_SCALING_H

#include "tools/analysis/jobs/pairing.h"
#include "tools/analysis/ledger/ledger.h"

struct gpui_scaling {
    enum gpui_scaling_kind kind; // GPUI_NO_SCALING: it has no more GPUs than its baseline
    bool guessed;
    uint32_t ranks;
    uint32_t baseline_ranks;
    uint32_t gpus; // as each rank counts them, so one that two share counts twice
    uint32_t baseline_gpus;
    double work_ratio; // of a GPU's kernels in a step; 0: not known
    double speedup;    // of the work done in a second
    double efficiency;
};

uint32_t gpui_job_gpus(const struct gpui_profile *profile);

// `asked` may be GPUI_NO_SCALING. `time_ratio` is that of the same kernels in a step, or 0.
struct gpui_scaling gpui_measure_scaling(const struct gpui_ledger *alone,
                                         const struct gpui_ledger *shared,
                                         enum gpui_scaling_kind asked, double time_ratio);

// The baseline as it would be if it scaled perfectly. It owns nothing.
struct gpui_ledger gpui_ideal_ledger(const struct gpui_ledger *alone,
                                     const struct gpui_scaling *scaling);

#endif
