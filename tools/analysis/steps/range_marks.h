// Follows the beginnings of the ranges that a user has named as the step.
#ifndef GPUI_ANALYSIS_STEPS_RANGE_MARKS_H
#define GPUI_ANALYSIS_STEPS_RANGE_MARKS_H

#include "tools/analysis/scan/range_kinds.h"

struct gpui_range_marks;

struct gpui_range_marks *gpui_range_marks_open(struct gpui_process *process,
                                               struct gpui_range_pattern pattern);

// Whether one began after the time last asked about, and by this one.
bool gpui_range_has_begun(struct gpui_range_marks *marks, uint64_t now_ns);

// Takes NULL too.
void gpui_range_marks_close(struct gpui_range_marks *marks);

#endif
