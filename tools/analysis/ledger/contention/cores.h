// Measures, window by window, who ran on the cores that a job's threads were waiting for.
#ifndef GPUI_ANALYSIS_LEDGER_CONTENTION_CORES_H
#define GPUI_ANALYSIS_LEDGER_CONTENTION_CORES_H

#include "tools/analysis/ledger/host_time.h"
#include "tools/analysis/ledger/uses.h"

// All the submitting threads' waiting, whether or not it held the step up.
struct gpui_core_sums {
    double runnable_ns;
    double throttled_ns; // apart from that
    double on_core_ns;
    double busy_threads_ns; // the time of all the job's threads on a core or waiting for one
};

// Charges GPUI_CORES and GPUI_LOADER_CORES to the window's processes.
void gpui_core_contention_add(struct gpui_core_sums *sums, struct gpui_uses *uses,
                              const struct gpui_window_samples *samples,
                              const struct gpui_job_threads *job_threads,
                              const struct gpui_submitters *submitters);

// For summed rows: on cores that all were crowded, clears those that held little beside another.
void gpui_settle_cores(struct gpui_uses *uses);

#endif
