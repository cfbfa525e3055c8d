// One pass over all of a job's exchanges, which fills each rank's logs of waits.
#ifndef GPUI_ANALYSIS_JOBS_MATCHING_H
#define GPUI_ANALYSIS_JOBS_MATCHING_H

#include "tools/analysis/jobs/job.h"

void gpui_match_exchanges(struct gpui_job *job);

#endif
