// Measures who else used a job's disk while the job, or its loader, was blocked on storage.
#ifndef GPUI_ANALYSIS_LEDGER_CONTENTION_STORAGE_H
#define GPUI_ANALYSIS_LEDGER_CONTENTION_STORAGE_H

#include "tools/analysis/ledger/job_threads.h"

struct gpui_storage_contention {
    struct gpui_traffic traffic; // the job's own
    const char *disk;            // these two may be NULL
    const char *remote;
    double blocked_ns;
    double disk_bytes; // of that disk, or of all where it is not known
    // Rates of traffic, weighted by the job's time blocked:
    double own_rate;
    double disk_rate;
    double others_share; // of the disk's traffic; set at the end
};

void gpui_storage_contention_add(struct gpui_storage_contention *contention,
                                 const struct gpui_window_samples *samples,
                                 const struct gpui_job_threads *job_threads, double blocked_ns);

// Charges GPUI_DISK to the process table.
void gpui_storage_contention_finish(struct gpui_storage_contention *contention,
                                    const struct gpui_process_table *process_table);

#endif
