// How a GPU shares its time between processes, from the gaps in a trace's work.
#ifndef GPUI_ANALYSIS_SCAN_TURNS_H
#define GPUI_ANALYSIS_SCAN_TURNS_H

#include "common/format/records.h"
#include "tools/analysis/scan/durations.h"

// What a trace does not show is as on an H100.
struct gpui_turns {
    double turn_ns;       // that a process with work gets
    double switch_ns;     // even to a process that has next to nothing to do
    double short_away_ns; // the others' turns between two of its own mostly take this long,
    double long_away_ns;  // up to this long; 0: not known
};

// All zeros is the start.
struct gpui_turn_counter {
    struct gpui_durations turns;
    struct gpui_durations aways;
    uint64_t busy_until_ns;
    uint64_t turn_start_ns; // 0: it has run out of work since
};

// Work comes in order of its start. `submitted_ns` is 0 if its call is not known.
void gpui_count_turns(struct gpui_turn_counter *counter, struct gpui_span work,
                      uint64_t submitted_ns);

// Frees the counter.
struct gpui_turns gpui_measure_turns(struct gpui_turn_counter *counter);

// A longer kernel cannot escape a busy rival, so even its fastest run may have been interrupted.
static inline double gpui_longest_turn_ns(const struct gpui_turns *turns) {
    return turns->turn_ns + 3 * turns->switch_ns;
}

// The time from one of its turns to the next, beside this many busy rivals.
static inline double gpui_away_ns(const struct gpui_turns *turns, double rivals) {
    return rivals * turns->turn_ns + (rivals + 1) * turns->switch_ns;
}

#endif
