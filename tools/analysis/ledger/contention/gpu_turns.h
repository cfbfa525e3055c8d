// What the turns of processes on a GPU make of a kernel, and of a wait with no GPU times.
#ifndef GPUI_ANALYSIS_LEDGER_CONTENTION_GPU_TURNS_H
#define GPUI_ANALYSIS_LEDGER_CONTENTION_GPU_TURNS_H

#include "tools/analysis/scan/timeline.h"

// The share of its working time that CUPTI saw a process switched out; negative if it did not tell.
static inline double gpui_away_share(double held_ns, double away_ns) {
    return held_ns > 0 ? away_ns / (held_ns + away_ns) : -1;
}

// How often others have work, told by how often the job finds the GPU taken when it comes with new
// work. Later starts weigh more. All zeros is the start.
struct gpui_presence {
    double starts;
    double delays;
    bool was_idle;
};

// Segments come in order. Starts count only while there is a suspect.
void gpui_count_start(struct gpui_presence *presence, const struct gpui_turns *turns,
                      const struct gpui_segment *segment, bool has_suspect);

// From 0 to 1; negative if the job seldom lets the GPU rest.
double gpui_presence_share(const struct gpui_presence *presence);

// Of what a kernel took beyond its fastest run, the most that others' turns can explain.
double gpui_interrupted_ns(const struct gpui_turns *turns, double duration_ns, double fastest_ns,
                           double rivals);

// What a WAIT segment lost to this many busy rivals. The last wait for kernels ended at `from_ns`.
double gpui_lost_in_wait_ns(const struct gpui_profile *profile, const struct gpui_segment *wait,
                            uint64_t from_ns, double rivals);

#endif
