// Groups processes into jobs.
#ifndef GPUI_ANALYSIS_JOBS_GROUPING_H
#define GPUI_ANALYSIS_JOBS_GROUPING_H

#include "tools/analysis/jobs/job.h"

// Also finds out who waited for whom.
struct gpui_run *gpui_group_into_jobs(const gpui_processes *run, const char *step_name);
void gpui_run_free(struct gpui_run *jobs);

#endif
