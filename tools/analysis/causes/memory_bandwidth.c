// memory-bandwidth: the same host work ran slower while on a core, because of others' use of
// memory, caches or the core's other hardware thread.
#include <math.h>

#include "tools/analysis/causes/host_work.h"

// Host work varies by a tenth between runs with no neighbour, with clocks and cache layout.
#define MIN_SLOWDOWN 1.15

// The evidence is indirect, so a smaller part of a step is left unexplained.
#define MIN_STEP_SHARE 0.08

// Less of this is worth no mention.
#define MIN_SIBLING_LOAD 0.1

static void claim(struct gpui_excess *excess, struct gpui_finding *finding) {
    if (!excess->host_slowed) {
        return;
    }
    // Copies pass through the host's memory too.
    double lost_ns =
        gpui_claim_slower_copies(excess, MIN_SLOWDOWN) + gpui_claim_host_work(excess, MIN_SLOWDOWN);
    finding->ns_per_step = lost_ns > MIN_STEP_SHARE * gpui_step_ns(excess->ledger) ? lost_ns : 0;
    gpui_suspect(excess, finding, gpui_memory_weight);
    double sibling_load = 0;
    for (size_t i = 0; i < excess->ledger->uses.list.count; i++) {
        sibling_load += GPUI_NEW_ACTIVITY(excess, gpui_neighbour_at(excess, i), on_siblings_ns);
    }
    *GPUI_NEW_FACTS(finding, struct gpui_host_slowing) = (struct gpui_host_slowing){
        gpui_probe_ratio(excess), sibling_load > MIN_SIBLING_LOAD ? fmin(1, sibling_load) : 0};
}

const struct gpui_cause gpui_cause_memory_bandwidth = {
    .name = "memory-bandwidth", .origin = GPUI_FROM_OUTSIDE, .claim = claim};
