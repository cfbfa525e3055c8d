// What tells slower host work from more of it. Both show only as more time on a core.
#ifndef GPUI_ANALYSIS_CAUSES_HOST_WORK_H
#define GPUI_ANALYSIS_CAUSES_HOST_WORK_H

#include "tools/analysis/causes/blame.h"

// How many times as long the sampler's fixed read from memory took; 0 if it is not known.
double gpui_probe_ratio(const struct gpui_excess *excess);

// How likely a neighbour is to have slowed the job's memory or core; 0: not at all.
double gpui_memory_weight(const struct gpui_excess *excess, struct gpui_neighbour neighbour);

bool gpui_has_same_command(const struct gpui_excess *excess);

// Whether there are signs, apart from the job's own times, that the same host work ran slower.
bool gpui_host_was_slowed(const struct gpui_excess *excess);

// Claims the growth of time on a core, the job's own and its loaders', in each case only if it is
// now at least `least_ratio` times what more launches explain.
double gpui_claim_host_work(struct gpui_excess *excess, double least_ratio);

// The time on a core in a step: of the submitting threads while the GPU had nothing, and of
// loaders.
double gpui_host_work_ns(const struct gpui_ledger *ledger);

// The facts of memory-bandwidth.
struct gpui_host_slowing {
    double probe_ratio;
    double sibling_load; // 0: too little to matter
};

#endif
