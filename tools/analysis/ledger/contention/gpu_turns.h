// What the turns of processes on a GPU make of a kernel, and of a wait with no GPU times.
#ifndef GPUI_ANALYSIS_LEDGER_CONTENTION_GPU_TURNS_H
#define GPUI_ANALYSIS_LEDGER_CONTENTION_GPU_TURNS_H

#include "tools/analysis/scan/timeline.h"

// The share of its working time that CUPTI saw a process switched out; negative if it did not tell.
static inline double gpui_away_share(double held_ns, double away_ns) {
    return held_ns > 0 ? away_ns / (held_ns + away_ns) : -1;
}

enum {
    GPUI_RECENT_STARTS = 32 // a share of starts follows about the last this many
};

// How often others have work, told by how often the job finds the GPU taken when it comes with new
// work. Later starts weigh more. All zeros is the start.
struct gpui_presence {
    double starts;
    double delays;
    bool was_idle;
};

// Segments come in order. Starts count only while there is a suspect.
GPUI_ALWAYS_INLINE void gpui_count_start(struct gpui_presence *presence,
                                         const struct gpui_turns *turns,
                                         const struct gpui_segment *segment,
                                         enum gpui_segment_kind kind, bool has_suspect) {
    // A memset or a small copy waits for a turn too, and the kernel behind it then need not.
    bool is_delayed = kind == GPUI_SEGMENT_QUEUED &&
                      (double)(segment->end_ns - segment->start_ns) > turns->switch_ns &&
                      !gpui_fills_link(&segment->work);
    if (is_delayed || kind == GPUI_SEGMENT_KERNEL) {
        if (presence->was_idle && has_suspect) {
            presence->starts = presence->starts * (1 - 1.0 / GPUI_RECENT_STARTS) + 1;
            presence->delays = presence->delays * (1 - 1.0 / GPUI_RECENT_STARTS) + is_delayed;
        }
        presence->was_idle = false;
    } else if (kind == GPUI_SEGMENT_HOST) {
        // After a shorter rest the GPU is still the job's.
        presence->was_idle |= (double)(segment->end_ns - segment->start_ns) > turns->switch_ns;
    }
}

// From 0 to 1; negative if the job seldom lets the GPU rest.
double gpui_presence_share(const struct gpui_presence *presence);

// Of what a kernel took beyond its fastest run, the most that others' turns can explain.
double gpui_interrupted_ns(const struct gpui_turns *turns, double duration_ns, double fastest_ns,
                           double rivals);

// What a WAIT segment lost to this many busy rivals. The last wait for kernels ended at `from_ns`.
double gpui_lost_in_wait_ns(const struct gpui_profile *profile, const struct gpui_segment *wait,
                            uint64_t from_ns, double rivals);

#endif
