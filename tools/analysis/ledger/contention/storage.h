// Measures who else used a job's disk while the job, or its loader, was blocked on storage.
#ifndef GPUI_ANALYSIS_LEDGER_CONTENTION_STORAGE_H
#define GPUI_ANALYSIS_LEDGER_CONTENTION_STORAGE_H

#include "tools/analysis/ledger/job_threads.h"
#include "tools/analysis/ledger/uses.h"

struct gpui_storage_sums {
    struct gpui_traffic traffic; // the job's own
    double blocked_ns;
    double disk_bytes; // of its disk, or of all where that is not known
    // Rates of traffic, weighted by the job's time blocked:
    double own_rate;
    double disk_rate;
    double others_share; // of the disk's traffic; set once rows are summed
};

void gpui_storage_contention_add(struct gpui_storage_sums *sums, struct gpui_uses *uses,
                                 const struct gpui_window_samples *samples,
                                 const struct gpui_job_threads *job_threads, double blocked_ns);

// For summed rows: turns what is charged as GPUI_DISK from bytes into time.
void gpui_settle_storage(struct gpui_storage_sums *sums, struct gpui_uses *uses,
                         const struct gpui_process_table *process_table);

#endif
