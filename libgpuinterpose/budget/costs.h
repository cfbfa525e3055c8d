// Sums what the job's threads have done, and works out what recording it cost them.
#ifndef GPUI_BUDGET_COSTS_H
#define GPUI_BUDGET_COSTS_H

#include "libgpuinterpose/buffers/shared_counts.h"

// What timing adds to a graph's node: 1.1 us on an H100, and 1.7 on an H200.
#define GPUI_ASSUMED_NODE_NS 1400.0

// Since the last look.
struct gpui_costs {
    struct gpui_call_totals gained[GPUI_TOTALS_PARTS];
    double driver_ns; // added to the calls in windows; by chance, it may be below zero
    double gpu_ns;    // what timing them is taken to have cost the GPU
    double nodes;     // of graphs, that CUPTI timed
    bool is_assumed;
};

// `totals` gets those of the whole run so far.
struct gpui_costs gpui_look_at_costs(enum gpui_time_source source,
                                     struct gpui_call_totals totals[GPUI_TOTALS_PARTS]);

#endif
