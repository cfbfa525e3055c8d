// What a cause is given, and what it answers. A new cause is one file here and one line in
// causes.def.
#ifndef GPUI_ANALYSIS_CAUSES_CAUSE_H
#define GPUI_ANALYSIS_CAUSES_CAUSE_H

#include "tools/analysis/findings.h"
#include "tools/analysis/ledger.h"

// What grew against the baseline. The three awake states of the host are one pool, because the
// windows that divide them blur their borders, while their sum is exact.
enum gpui_pool {
    GPUI_POOL_KERNEL,
    GPUI_POOL_COPY,
    GPUI_POOL_QUEUED,
    GPUI_POOL_GPU_WAIT,
    GPUI_POOL_AWAKE,
    GPUI_POOL_ASLEEP,
    GPUI_POOL_UNSAMPLED,
    GPUI_POOLS,
};

struct gpui_case {
    const struct gpui_ledger *ledger;
    const struct gpui_ledger *baseline; // NULL: only directly visible waits count
    double unclaimed_ns[GPUI_POOLS];    // a step; with a baseline only
    gpui_processes old_neighbours;      // for gpui_in_baseline
    gpui_notes *notes;
};

// The process that a neighbour was in the baseline, or NULL if it is new. What it took there too is
// no part of the slowdown.
const struct gpui_process *gpui_in_baseline(const struct gpui_case *inquiry,
                                            const struct gpui_process *neighbour);

// Takes up to `most_ns` from a pool, so that no later cause counts it again. Returns what it got.
double gpui_claim(struct gpui_case *inquiry, enum gpui_pool pool, double most_ns);

// Fills in the finding's time, which stays 0 if the cause cost nothing; its culprits; and its text.
typedef void gpui_cause(struct gpui_case *inquiry, struct gpui_finding *finding);

#define GPUI_CAUSE(function, name) gpui_cause function;
#include "tools/analysis/causes/causes.def"

#endif
