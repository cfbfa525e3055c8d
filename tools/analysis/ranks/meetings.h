// Puts the ranks' parts of each collective together, and finds who came last.
#ifndef GPUI_ANALYSIS_RANKS_MEETINGS_H
#define GPUI_ANALYSIS_RANKS_MEETINGS_H

#include "tools/analysis/ranks/arrival.h"

enum {
    GPUI_MEETING_BUCKETS = GPUI_LARGE_BOUND(1 << 14)
};

// All zeros is none.
struct gpui_meetings {
    struct gpui_meeting *buckets[GPUI_MEETING_BUCKETS];
};

// Settles all the arrivals of the collective once the last of its traced ranks has come.
void gpui_attend(struct gpui_meetings *meetings, const struct gpui_rank_exchange *collective,
                 struct gpui_arrival *arrival);

// Settles them with no more waiting for those that are missing.
void gpui_close_meeting(struct gpui_meetings *meetings, struct gpui_meeting *meeting);

// For two on one clock: notes that `own` waited for `other`, if it did.
void gpui_compare_arrivals(struct gpui_arrival *own, const struct gpui_arrival *other);

#endif
