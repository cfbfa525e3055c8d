// Makes the reports of a run's processes, and keeps what one rank's report needs of another's.
#ifndef GPUI_ANALYSIS_REPORT_REPORTER_H
#define GPUI_ANALYSIS_REPORT_REPORTER_H

#include "tools/analysis/report/rank_summary.h"

struct gpui_reporter {
    struct gpui_run *jobs;
    struct gpui_rank_summary *summaries; // these two: one for each of its processes
    struct gpui_report *begun;           // ahead of their use; those with no profile are not
};

// `step_name` may be NULL.
struct gpui_reporter *gpui_reporter_open(const gpui_processes *run, const char *step_name);
void gpui_reporter_close(struct gpui_reporter *reporter);

struct gpui_report gpui_make_report(struct gpui_reporter *reporter,
                                    struct gpui_job_process *job_process);

// Opens none of the program's files.
struct gpui_report gpui_make_report_without_sites(struct gpui_reporter *reporter,
                                                  struct gpui_job_process *job_process);

// Optional, before the report of job_processes[at]: begins that one and the next few, on as many
// cores.
void gpui_prepare_reports(struct gpui_reporter *reporter, const gpui_job_processes *job_processes,
                          size_t at);

// Reads its whole trace, the first time.
const struct gpui_rank_summary *gpui_rank_summary_of(struct gpui_reporter *reporter,
                                                     struct gpui_job_process *job_process);

// The same for several, on as many cores.
void gpui_find_rank_summaries(struct gpui_reporter *reporter,
                              const gpui_job_processes *job_processes);

// Completes the peer-wait among these findings, if there is one.
void gpui_find_lateness(struct gpui_reporter *reporter, gpui_findings *findings);

#endif
