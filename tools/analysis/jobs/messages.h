// Finds for whom a rank waited in a call between two: for the first sign of a partner on its host
// after the call began. Calls come in order of their start.
#ifndef GPUI_ANALYSIS_JOBS_MESSAGES_H
#define GPUI_ANALYSIS_JOBS_MESSAGES_H

#include "tools/analysis/jobs/participant.h"

// One for each rank. The caller frees them.
struct gpui_endpoint *gpui_new_endpoints(const struct gpui_job *job);

// `participant` is NULL for a call that does not block. It is settled at the rank's next call.
void gpui_messages_add(struct gpui_endpoint *endpoints, const struct gpui_job_process *job_process,
                       const struct gpui_rank_exchange *call, struct gpui_participant *participant);

// Settles the rank's last call now.
void gpui_messages_settle(struct gpui_endpoint *endpoints,
                          const struct gpui_job_process *job_process);

#endif
