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

// Completes the peer-wait among the findings of this ledger, if there is one.
void gpui_explain_lateness(gpui_findings *findings, const struct gpui_ledger *ledger);

#endif
