// One rank's part in an exchange, while it is not yet known for whom it waited.
#ifndef GPUI_ANALYSIS_JOBS_PARTICIPANT_H
#define GPUI_ANALYSIS_JOBS_PARTICIPANT_H

#include "tools/analysis/jobs/job.h"
#include "tools/analysis/scan/exchanges.h"

struct gpui_participant {
    const struct gpui_job_process *job_process;
    struct gpui_span span;
    bool on_gpu;
    bool group_in_doubt;
    bool settled;
    uint64_t wait_ns;
    const struct gpui_job_process *late;
    struct gpui_collective *collective; // of a collective
    struct gpui_participant *next;      // of the same rank
};

// Keeps the longest of the waits that it is told of.
static inline void gpui_note_wait(struct gpui_participant *participant, uint64_t wait_ns,
                                  const struct gpui_job_process *late) {
    if (wait_ns > participant->wait_ns) {
        participant->wait_ns = wait_ns;
        participant->late = late;
    }
}

#endif
