// Divides a process's steady time into buckets, and measures who held what it waited for.
#ifndef GPUI_ANALYSIS_LEDGER_LEDGER_H
#define GPUI_ANALYSIS_LEDGER_LEDGER_H

#include "tools/analysis/ledger/buckets.h"
#include "tools/analysis/ledger/conditions.h"
#include "tools/analysis/ledger/contention/cores.h"
#include "tools/analysis/ledger/contention/driver.h"
#include "tools/analysis/ledger/contention/gpu.h"
#include "tools/analysis/ledger/contention/link.h"
#include "tools/analysis/ledger/contention/storage.h"
#include "tools/analysis/ledger/exposure.h"
#include "tools/analysis/ledger/mapped.h"
#include "tools/analysis/steps/steps.h"

// Its times are sums over the steady steps.
struct gpui_ledger {
    const struct gpui_profile *profile;
    struct gpui_steps steps;
    double units; // what the sums are divided by: the steady steps
    double split; // of an ideal baseline: how many ranks share what one did; else 0
    bool coarse;  // drawn from calls, with no GPU times
    double bucket_ns[GPUI_BUCKETS];
    struct gpui_table kernels;
    gpui_processes neighbours;                // on the same host at the same time; not owned
    struct gpui_process_table *process_table; // NULL with no steady steps
    struct gpui_conditions conditions;
    struct gpui_loaders loaders;
    double blocked_ns[GPUI_BUCKETS]; // on storage and the network, whether or not the GPU had work
    double request_ns;               // of the idle time
    double input_ns;                 // of the time asleep: on its standard input
    bool serves;                     // it waits for requests, and that time is no part of its step
    double idle_ns;                  // that time, which the bucket then lacks
    struct gpui_gpu_contention gpu;
    struct gpui_link_contention link;
    struct gpui_driver_contention driver;
    struct gpui_core_contention cores;
    struct gpui_storage_contention storage;
    const struct gpui_machine *machine; // may be NULL
    double nccl_ns;                     // of the two buckets of ranks
    struct gpui_exposure exposure;
    gpui_mapped_kernels mapped; // for its caller to price
};

// Takes `steps` over. `run` holds the processes that may have been its neighbours.
struct gpui_ledger gpui_draw_ledger(const struct gpui_profile *profile, struct gpui_steps steps,
                                    bool coarse, const gpui_processes *run);
void gpui_ledger_free(struct gpui_ledger *ledger);

static inline double gpui_per_step(const struct gpui_ledger *ledger, double sum) {
    return gpui_ratio(sum, ledger->units);
}

static inline double gpui_step_ns(const struct gpui_ledger *ledger) {
    return gpui_per_step(ledger, (double)ledger->steps.steady_ns - ledger->idle_ns);
}

static inline double gpui_percent_of_run(const struct gpui_ledger *ledger, double time_ns) {
    return 100 * gpui_ratio(time_ns, (double)ledger->steps.steady_ns);
}

// How many cores other processes kept busy, hidden ones too.
static inline double gpui_others_load(const struct gpui_ledger *ledger) {
    const struct gpui_conditions *conditions = &ledger->conditions;
    return gpui_ratio(conditions->busy_ns - ledger->process_table->job->activity.on_core_ns,
                      conditions->sampled_ns);
}

#endif
