// Times a process's steps, and finds the steady ones: no start-up, warm-up or evaluation.
#ifndef GPUI_ANALYSIS_STEPS_STEP_TIMING_H
#define GPUI_ANALYSIS_STEPS_STEP_TIMING_H

#include "tools/analysis/steps/steps.h"

struct gpui_steps gpui_measure_steps(const struct gpui_profile *profile, struct gpui_period period);

#endif
