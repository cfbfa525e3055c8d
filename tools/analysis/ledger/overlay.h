// A timeline in which the submitting threads' MPI calls have segments of their own, and each
// exchange starts with its wait for a late rank.
#ifndef GPUI_ANALYSIS_LEDGER_OVERLAY_H
#define GPUI_ANALYSIS_LEDGER_OVERLAY_H

#include "tools/analysis/scan/timeline.h"
#include "tools/trace/read_ahead.h"

struct gpui_overlay {
    struct gpui_read_ahead segments;
    struct gpui_timeline *timeline;
    struct gpui_segment_cutter *cutter; // NULL: the segments are the timeline's as they are
};

struct gpui_overlay gpui_overlay_open(const struct gpui_profile *profile, bool coarse);

// The segment is the caller's until the next call.
static inline struct gpui_segment *gpui_overlay_next(struct gpui_overlay *overlay) {
    return gpui_read_ahead_next(&overlay->segments, sizeof(struct gpui_segment));
}

void gpui_overlay_close(struct gpui_overlay *overlay);

#endif
