// How a GPU shares its time between processes, and what that makes of a wait with no GPU times.
#ifndef GPUI_ANALYSIS_LEDGER_CONTENTION_GPU_TURNS_H
#define GPUI_ANALYSIS_LEDGER_CONTENTION_GPU_TURNS_H

#include "tools/analysis/scan/timeline.h"

// The driver gives a process that has work turns of about this length,
#define GPUI_TURN_NS (2100.0 * GPUI_US)

// and a switch takes about this long, even to a process that has next to nothing to do.
#define GPUI_SWITCH_NS (130.0 * GPUI_US)

// A longer kernel cannot escape a busy rival, so even its fastest run may have been interrupted.
#define GPUI_LONGEST_TURN_NS (2500.0 * GPUI_US)

// The share of its working time that CUPTI saw a process switched out; negative if it did not tell.
static inline double gpui_away_share(double held_ns, double away_ns) {
    return held_ns > 0 ? away_ns / (held_ns + away_ns) : -1;
}

// What a WAIT segment lost to this many busy rivals. The wait before it ended at `from_ns`.
double gpui_lost_in_wait_ns(const struct gpui_profile *profile, const struct gpui_segment *wait,
                            uint64_t from_ns, double rivals);

#endif
