// How each rank fares, and what held a late one up.
#ifndef GPUI_ANALYSIS_REPORT_RANK_SUMMARY_H
#define GPUI_ANALYSIS_REPORT_RANK_SUMMARY_H

#include "tools/analysis/causes/findings.h"
#include "tools/analysis/jobs/job.h"
#include "tools/analysis/ledger/ledger.h"

// Reads its whole trace, the first time.
const struct gpui_rank_summary *gpui_rank_summary_of(struct gpui_job_process *job_process);

// The same for several, on as many cores.
void gpui_find_rank_summaries(const gpui_job_processes *job_processes);

// The facts of peer-wait: what held up the rank that it waited for most.
struct gpui_lateness {
    const struct gpui_process *late;
    const struct gpui_rank_summary *loss; // that rank's, if its largest finding explains the wait
    enum gpui_bucket bucket;              // of which that rank has most beyond this one
    double more_ns;                       // 0: too little to explain the wait
    const struct gpui_process *awaited;   // the rank that it waits for itself; may be NULL
};

// Gives them to the peer-wait among these findings, if there is one.
void gpui_find_lateness(gpui_findings *findings);

#endif
