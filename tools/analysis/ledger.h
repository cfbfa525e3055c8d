// Divides a process's steady time into buckets, and measures who held its GPU and cores meanwhile.
#ifndef GPUI_ANALYSIS_LEDGER_H
#define GPUI_ANALYSIS_LEDGER_H

#include "tools/analysis/buckets.h"
#include "tools/analysis/core_rivalry.h"
#include "tools/analysis/gpu_rivalry.h"
#include "tools/analysis/steps.h"

// Its times are sums over the steady steps.
struct gpui_ledger {
    const struct gpui_summary *summary;
    struct gpui_steps steps;
    double units; // what the sums are divided by: the steady steps
    bool coarse;  // drawn from calls, with no GPU times
    double bucket_ns[GPUI_BUCKETS];
    struct gpui_table kernels;
    gpui_processes neighbours; // on the same host at the same time; not owned
    struct gpui_gpu_rivalry gpu;
    struct gpui_core_rivalry cores;
};

// `run` holds the processes that may have been its neighbours.
struct gpui_ledger gpui_draw_ledger(const struct gpui_summary *summary, struct gpui_period period,
                                    bool coarse, const gpui_processes *run);
void gpui_ledger_free(struct gpui_ledger *ledger);

static inline double gpui_per_step(const struct gpui_ledger *ledger, double sum) {
    return gpui_ratio(sum, ledger->units);
}

static inline double gpui_step_ns(const struct gpui_ledger *ledger) {
    return gpui_per_step(ledger, (double)ledger->steps.steady_ns);
}

#endif
