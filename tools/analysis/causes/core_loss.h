// What the causes about cores share: time lost waiting for one.
#ifndef GPUI_ANALYSIS_CAUSES_CORE_LOSS_H
#define GPUI_ANALYSIS_CAUSES_CORE_LOSS_H

#include "tools/analysis/causes/findings.h"

// For a step. These are the facts of the causes about cores.
struct gpui_core_loss {
    double submitters_ns;
    double late_ns;        // of that, a longer wait for the GPU, which may have other reasons too
    double helpers_ns;     // asleep or spinning while its other threads and workers waited
    double brief_ns;       // asleep on threads that live too briefly to be sampled
    double own_threads_ns; // of a note: behind threads that may be the driver's or CUPTI's
};

// `state` is runnable or throttled. The time is claimed.
struct gpui_core_loss gpui_take_core_loss(struct gpui_excess *excess, enum gpui_bucket state,
                                          struct gpui_core_shares shares);

// What the job's own threads took from each other.
struct gpui_core_shares gpui_own_core_shares(const struct gpui_excess *excess);

// How many of the job's threads wanted a core at a time, in the mean.
double gpui_busy_threads(const struct gpui_ledger *ledger);

bool gpui_host_is_full(const struct gpui_ledger *ledger);

// Those that its busiest thread is allowed.
const char *gpui_main_cores(const struct gpui_ledger *ledger);

#endif
