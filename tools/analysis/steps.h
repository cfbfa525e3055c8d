// Times a process's steps, and finds the steady ones: no start-up, warm-up or evaluation.
#ifndef GPUI_ANALYSIS_STEPS_H
#define GPUI_ANALYSIS_STEPS_H

#include "tools/analysis/period.h"

struct gpui_interval {
    uint64_t start_ns;
    uint64_t end_ns;
};

// Where there is no period, a "step" here is one launch.
struct gpui_steps {
    struct gpui_period period;
    uint64_t count;
    uint64_t steady_count; // 0: too little work to measure
    uint64_t steady_ns;
    uint64_t blocked_ns;                     // of that, spent in calls that waited for the GPU
    double noise;                            // the standard error of the mean, as a share of it
    GPUI_ARRAY(struct gpui_interval) steady; // in order; they add up to steady_ns
};

struct gpui_steps gpui_measure_steps(const struct gpui_summary *summary, struct gpui_period period);
void gpui_steps_free(struct gpui_steps *steps);

static inline bool gpui_has_period(const struct gpui_steps *steps) {
    return steps->period.marker.signature && steps->steady_count;
}

#endif
