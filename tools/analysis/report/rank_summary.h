// How each rank fares, and what held a late one up.
#ifndef GPUI_ANALYSIS_REPORT_RANK_SUMMARY_H
#define GPUI_ANALYSIS_REPORT_RANK_SUMMARY_H

#include "tools/analysis/report/report.h"

// A process's report in brief. Its times are for a step.
struct gpui_rank_summary {
    bool known;
    double step_ns; // 0: it has none
    double bucket_ns[GPUI_BUCKETS];
    double lost_ns;                 // in all its findings but peer-wait
    double neighbours_ns;           // of that, what it would not lose alone
    const struct gpui_cause *cause; // of the largest of those; NULL: none
    double cause_ns;
    size_t culprits;                        // of that one; 0 if the first is itself
    struct gpui_host_process culprit;       // a copy of the first, which outlasts its table
    const struct gpui_job_process *awaited; // the rank that it waited for most
    double delay_ns; // what other ranks wait for it, in the mean; once all summaries are known
};

// Fills in all but `awaited` and `delay_ns`.
void gpui_summarize_rank(const struct gpui_report *report, struct gpui_rank_summary *rank_summary);

// The facts of peer-wait: what held up the rank that it waited for most.
struct gpui_lateness {
    const struct gpui_process *late;
    const struct gpui_rank_summary *loss; // that rank's, if its largest finding explains the wait
    enum gpui_bucket bucket;              // of which that rank has most beyond this one
    double more_ns;                       // 0: too little to explain the wait
    const struct gpui_process *awaited;   // the rank that it waits for itself; may be NULL
};

void gpui_add_lateness(struct gpui_finding *finding, const struct gpui_process *late,
                       const struct gpui_rank_summary *summary);

#endif
