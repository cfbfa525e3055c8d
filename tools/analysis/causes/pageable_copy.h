// The facts of pageable-copy.
#ifndef GPUI_ANALYSIS_CAUSES_PAGEABLE_COPY_H
#define GPUI_ANALYSIS_CAUSES_PAGEABLE_COPY_H

#include "tools/analysis/causes/findings.h"

struct gpui_pageable_copies {
    bool counts[GPUI_DIRECTIONS];        // its copies that way are part of the finding
    double pinned_rate[GPUI_DIRECTIONS]; // in bytes a nanosecond; 0: not known
    struct gpui_flow by_calls; // in the whole run, where there are no GPU times or no steps
};

#endif
