// Finds the stretches of a run in which it was plainly faster, as when a neighbour comes and goes.
// With no run alone, they are the baseline.
#ifndef GPUI_ANALYSIS_BASELINE_QUIET_H
#define GPUI_ANALYSIS_BASELINE_QUIET_H

#include "tools/analysis/steps/steps.h"

// With no steady steps if the run has no such stretches.
struct gpui_steps gpui_quiet_steps(const struct gpui_steps *steps);

#endif
