// The step that a user names with --step.
#ifndef GPUI_ANALYSIS_NAMED_PERIOD_H
#define GPUI_ANALYSIS_NAMED_PERIOD_H

#include "tools/analysis/period.h"

// From one launch of a kernel to the next. `name` is the kernel's
// whole name, or else a part of the names of one or more, of which the least launched is taken.
struct gpui_period gpui_period_of_kernel(const struct gpui_summary *summary, const char *name);

#endif
