// memory-bandwidth: the same host work ran slower while on a core, because of others' use of
// memory, caches or the core's other hardware thread.
#include <math.h>

#include "tools/analysis/causes/host_work.h"

static void claim(struct gpui_excess *excess, struct gpui_finding *finding) {
    if (!excess->host_slowed) {
        return;
    }
    // Copies pass through the host's memory too.
    double lost_ns =
        gpui_claim_slower_copies(excess) + gpui_claim_host_work(excess, GPUI_WORK_VARIATION);
    // The evidence is indirect, so a small part of a step is left unexplained.
    finding->ns_per_step =
        lost_ns > GPUI_NOTABLE_SHARE * gpui_step_ns(excess->ledger) ? lost_ns : 0;
    gpui_suspect(excess, finding, gpui_memory_weight);
    double sibling_load = 0;
    for (size_t i = 0; i < excess->ledger->uses.list.count; i++) {
        sibling_load += GPUI_NEW_ACTIVITY(excess, gpui_neighbour_at(excess, i), on_siblings_ns);
    }
    *GPUI_NEW_FACTS(finding, struct gpui_host_slowing) = (struct gpui_host_slowing){
        gpui_probe_ratio(excess), sibling_load > GPUI_NOTABLE_SHARE ? fmin(1, sibling_load) : 0};
}

const struct gpui_cause gpui_cause_memory_bandwidth = {
    .name = "memory-bandwidth", .origin = GPUI_FROM_OUTSIDE, .claim = claim};
