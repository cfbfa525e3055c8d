// The step that a user names with --step.
#ifndef GPUI_ANALYSIS_STEPS_NAMED_PERIOD_H
#define GPUI_ANALYSIS_STEPS_NAMED_PERIOD_H

#include "tools/analysis/steps/period.h"

// From one launch of a kernel, or one beginning of a range, to the next. `name` is a whole name, or
// else a part of one or more, of which the rarest is taken. Kernels come before ranges.
struct gpui_period gpui_named_period(const struct gpui_profile *profile, const char *name);

#endif
