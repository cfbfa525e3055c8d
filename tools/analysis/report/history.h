// Finds the slow stretches of a run whose trace has lost its start, from its coarse history.
#ifndef GPUI_ANALYSIS_REPORT_HISTORY_H
#define GPUI_ANALYSIS_REPORT_HISTORY_H

#include "common/format/history.h"
#include "tools/analysis/causes/findings.h"
#include "tools/analysis/scan/profile.h"
#include "tools/analysis/steps/steps.h"

// Its strings belong to a trace.
struct gpui_suspect {
    uint64_t pid; // 0: none
    const char *command;
    const char *user;
};

struct gpui_slow_stretch {
    size_t first; // epochs
    size_t end;
    double slowdown;
    const char *cause; // NULL: nothing in the history tells
    double share;      // of the lost time that its sign accounts for
    struct gpui_suspect suspect;
};

struct gpui_past {
    struct gpui_history *history; // of the whole run; NULL if the trace has all its events
    size_t epochs;
    GPUI_ARRAY(struct gpui_slow_stretch) stretches; // the costliest first
};

struct gpui_past gpui_recall(const struct gpui_profile *profile, const struct gpui_steps *steps,
                             const gpui_processes *run);
void gpui_past_free(struct gpui_past *past);

#endif
