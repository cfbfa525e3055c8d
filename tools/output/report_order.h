// Orders the processes of a run for a summary: each job's ranks together, the worst first.
#ifndef GPUI_OUTPUT_REPORT_ORDER_H
#define GPUI_OUTPUT_REPORT_ORDER_H

#include "tools/analysis/jobs/pairing.h"
#include "tools/analysis/report/reporter.h"

// A job, or the processes on several hosts that belong to none.
struct gpui_report_group {
    const struct gpui_job *job;
    struct gpui_reporter *reporter; // has the summaries, if there are several processes
    size_t hosts;
    gpui_job_processes job_processes; // the worst first
};

typedef GPUI_ARRAY(struct gpui_report_group) gpui_report_groups;

// Every process that is not hidden is in one. Jobs come first, and then the others, each in the
// order of their start. A process with no job on the only host has one to itself.
gpui_report_groups gpui_group_reports(struct gpui_reporter *reporter);
void gpui_groups_free(gpui_report_groups *groups);

// Reorders the pairs of each job among themselves.
void gpui_put_worst_ranks_first(struct gpui_reporter *reporter, gpui_pairs *pairs);

#endif
