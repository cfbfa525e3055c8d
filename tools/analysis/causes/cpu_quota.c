// cpu-quota: a cgroup's quota stopped the job's threads.

#include "tools/analysis/causes/core_loss.h"

static void claim(struct gpui_excess *excess, struct gpui_finding *finding) {
    struct gpui_core_loss loss =
        gpui_take_core_loss(excess, GPUI_BUCKET_THROTTLED, (struct gpui_core_shares){1, 1});
    finding->ns_per_step = loss.submitters_ns + loss.helpers_ns;
    finding->alone_ns = finding->ns_per_step;
    *GPUI_NEW_FACTS(finding, struct gpui_core_loss) = loss;
}

const struct gpui_cause gpui_cause_cpu_quota = {
    .name = "cpu-quota", .origin = GPUI_FROM_OUTSIDE, .claim = claim};
