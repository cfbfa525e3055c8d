// What the causes about cores share: time lost waiting for one, and which cores to advise.
#ifndef GPUI_ANALYSIS_CAUSES_CORE_LOSS_H
#define GPUI_ANALYSIS_CAUSES_CORE_LOSS_H

#include "tools/analysis/baseline/excess.h"
#include "tools/analysis/causes/findings.h"

// For a step.
struct gpui_core_loss {
    double submitters_ns;
    double late_ns;    // of that, a longer wait for the GPU, which may have other reasons too
    double helpers_ns; // asleep or spinning while its other threads and workers waited
};

// `state` is runnable or throttled. The time is claimed.
struct gpui_core_loss gpui_take_core_loss(struct gpui_excess *excess, enum gpui_bucket state,
                                          struct gpui_core_shares shares);

// What the job's own threads took from each other.
struct gpui_core_shares gpui_own_core_shares(const struct gpui_excess *excess);

// The cores that those who waited most were allowed, and the process that has them.
const char *gpui_starved_cores(const struct gpui_ledger *ledger, struct gpui_core_loss loss);
uint32_t gpui_starved_pid(const struct gpui_ledger *ledger, struct gpui_core_loss loss);

// Up to `most` idle cores that the job was granted, outside the list `present`.
cpu_set_t gpui_spare_cores(const struct gpui_ledger *ledger, const char *present, int most);

// How many of the job's threads wanted a core at a time, in the mean.
double gpui_busy_threads(const struct gpui_ledger *ledger);

// Says who waited, where and for how long.
void gpui_describe_core_loss(const struct gpui_ledger *ledger, struct gpui_core_loss loss,
                             char **evidence);

#endif
