// The facts of remote-numa.
#ifndef GPUI_ANALYSIS_CAUSES_REMOTE_NUMA_H
#define GPUI_ANALYSIS_CAUSES_REMOTE_NUMA_H

#include "tools/analysis/causes/findings.h"

struct gpui_numa_distance {
    uint64_t nodes; // those next to any of its GPUs; 0: not known
    cpu_set_t cores;
    double threads; // the shares that are elsewhere
    double memory;
    const uint64_t *bytes_by_node; // its pinned memory, or with none, all of it
    bool bound_away;
    double copies_ns; // these two: lost in a step
    double host_ns;
};

#endif
