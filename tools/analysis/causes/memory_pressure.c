// memory-pressure: the job read back pages that it had lost, or stalled while memory was reclaimed.
#include <math.h>

#include "tools/analysis/causes/blame.h"
#include "tools/analysis/causes/reading.h"

// A process that holds or reads less than this pushes nobody out.
#define MIN_SUSPECT_BYTES 256e6

static double memory_growth_of(const struct gpui_excess *excess, struct gpui_neighbour neighbour) {
    double bytes =
        gpui_resident_bytes(neighbour.now) - gpui_resident_bytes(neighbour.before) +
        GPUI_NEW_ACTIVITY(excess, neighbour, storage_bytes) * excess->ledger->sums.time_ns;
    return bytes > MIN_SUSPECT_BYTES ? bytes : 0;
}

static double claim_stalls(struct gpui_excess *excess) {
    double blocked_ns =
        gpui_claim_blocked(excess, GPUI_BUCKET_STORAGE, gpui_explain_reading(excess).evicted);
    // Filling the cache again, and reclaim, are work for the kernel on the job's own core.
    double working_ns =
        fmax(blocked_ns, GPUI_GROWTH(excess, conditions.memory_stall_ns) - blocked_ns);
    double on_core_ns = gpui_claim_on_core(excess, working_ns);
    double loader_share =
        fmin(1, gpui_ratio(working_ns - on_core_ns, excess->loader_ns[GPUI_BUCKET_ON_CORE]));
    return blocked_ns + on_core_ns + gpui_claim_loader(excess, GPUI_BUCKET_ON_CORE, loader_share);
}

static void claim(struct gpui_excess *excess, struct gpui_finding *finding) {
    const struct gpui_ledger *ledger = excess->ledger;
    const struct gpui_condition_sums *conditions = &ledger->sums.conditions;
    finding->ns_per_step = claim_stalls(excess);
    if (gpui_is_at_memory_limit(&ledger->rows->host.group)) {
        finding->alone_ns = finding->ns_per_step;
    } else if (conditions->reclaimed_bytes > 0) {
        gpui_suspect(excess, finding, memory_growth_of);
    }
}

const struct gpui_cause gpui_cause_memory_pressure = {
    .name = "memory-pressure", .origin = GPUI_FROM_OUTSIDE, .claim = claim};
