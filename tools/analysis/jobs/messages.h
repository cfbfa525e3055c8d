// Finds for whom a rank waited in a call between two: for the first sign of a partner on its host
// after the call began. Calls come in order of their start.
#ifndef GPUI_ANALYSIS_JOBS_MESSAGES_H
#define GPUI_ANALYSIS_JOBS_MESSAGES_H

#include "tools/analysis/jobs/participant.h"

struct gpui_messages;

struct gpui_messages *gpui_messages_start(const struct gpui_job *job);

// `participant` is NULL for a call that does not block. It is settled at the rank's next call.
void gpui_messages_add(struct gpui_messages *messages, const struct gpui_job_process *job_process,
                       const struct gpui_rank_exchange *call, struct gpui_participant *participant);

// Settles the rank's last call now.
void gpui_messages_settle(struct gpui_messages *messages,
                          const struct gpui_job_process *job_process);

void gpui_messages_end(struct gpui_messages *messages);

#endif
