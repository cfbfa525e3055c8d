// The facts of unsplit-work.
#ifndef GPUI_ANALYSIS_CAUSES_UNSPLIT_WORK_H
#define GPUI_ANALYSIS_CAUSES_UNSPLIT_WORK_H

#include "tools/analysis/causes/findings.h"

// For a step.
struct gpui_unsplit_work {
    double gpu_ns;
    double host_ns;
};

#endif
