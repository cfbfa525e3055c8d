// Puts the ranks' parts of each collective together, and finds who came last.
#ifndef GPUI_ANALYSIS_JOBS_COLLECTIVES_H
#define GPUI_ANALYSIS_JOBS_COLLECTIVES_H

#include "tools/analysis/jobs/participant.h"

enum {
    GPUI_COLLECTIVE_BUCKETS = GPUI_LARGE_BOUND(1 << 14)
};

// All zeros is none.
struct gpui_collectives {
    struct gpui_collective *buckets[GPUI_COLLECTIVE_BUCKETS];
};

// Settles all the participants of the collective once the last of its traced ranks has come.
void gpui_join_collective(struct gpui_collectives *collectives,
                          const struct gpui_rank_exchange *call,
                          struct gpui_participant *participant);

// Settles them with no more waiting for those that are missing.
void gpui_close_collective(struct gpui_collectives *collectives,
                           struct gpui_collective *collective);

// For two on one clock: notes that `own` waited for `other`, if it did.
void gpui_compare_participants(struct gpui_participant *own, const struct gpui_participant *other);

#endif
