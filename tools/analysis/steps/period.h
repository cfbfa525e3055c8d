// Finds the step of a program: a call that recurs once in each period of its call sequence.
#ifndef GPUI_ANALYSIS_STEPS_PERIOD_H
#define GPUI_ANALYSIS_STEPS_PERIOD_H

#include "tools/analysis/scan/profile.h"
#include "tools/analysis/scan/range_kinds.h"

// A call, known across runs of the program.
struct gpui_marker {
    uint64_t signature; // 0: none
    uint64_t gap;       // if not 0, only where it follows its own kind by gap - 1 launches
    bool busiest_thread;
    bool varies;   // the launches between its occurrences do
    bool is_range; // it is the first launch after each such range begins
    struct gpui_range_pattern range;
};

// With no marker there is no period, and each launch counts as a unit of work.
struct gpui_period {
    struct gpui_marker marker;
    uint64_t length; // launches in a typical step; 0: every step is typical
    uint64_t copies;
    bool waits; // a step waits for the GPU, so the host's times are the steps' times
};

// With `wanted`, only that marker is tried, which gives two runs the same step.
struct gpui_period gpui_find_period(const struct gpui_profile *profile,
                                    const struct gpui_marker *wanted);

// Whether a step of this length is of the same kind, with at most a little logging added.
bool gpui_similar_length(uint64_t length, uint64_t typical);

#endif
