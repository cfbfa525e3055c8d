// The facts of more-work: what the extra work is.
#ifndef GPUI_ANALYSIS_CAUSES_MORE_WORK_H
#define GPUI_ANALYSIS_CAUSES_MORE_WORK_H

#include <stdbool.h>

// For a step.
struct gpui_more_work {
    double launches_ns;
    double new_kernels_ns;
    double longer_kernels_ns;
    double copies_ns;
    double waits_ns; // for the GPU, with no GPU times
    double traffic_ns;
    double host_ns;
    bool same_command;
};

#endif
