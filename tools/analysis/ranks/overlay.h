// A timeline in which the submitting threads' MPI calls have segments of their own, and each
// exchange starts with its wait for a late rank.
#ifndef GPUI_ANALYSIS_RANKS_OVERLAY_H
#define GPUI_ANALYSIS_RANKS_OVERLAY_H

#include "tools/analysis/timeline.h"

struct gpui_overlay;

struct gpui_overlay *gpui_overlay_open(const struct gpui_summary *summary, bool coarse);
// The segment is the caller's until the next call.
struct gpui_segment *gpui_overlay_next(struct gpui_overlay *overlay);
void gpui_overlay_close(struct gpui_overlay *overlay);

#endif
