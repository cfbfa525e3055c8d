// disk-wait: the job, or a loader that it waited for, was blocked on storage.

#include "tools/analysis/causes/blame.h"
#include "tools/analysis/causes/reading.h"

static void claim(struct gpui_excess *excess, struct gpui_finding *finding) {
    const struct gpui_ledger *ledger = excess->ledger;
    struct gpui_reading reading = gpui_explain_reading(excess);
    finding->ns_per_step = gpui_claim_blocked(
        excess, GPUI_BUCKET_STORAGE, 1 - gpui_ratio(reading.asked_for, 1 - reading.evicted));
    gpui_blame(excess, finding, GPUI_DISK, 1, GPUI_BLAME_OTHERS);
    double own_ns = GPUI_NOW(excess, bucket_ns[GPUI_BUCKET_STORAGE]) +
                    GPUI_NOW(excess, loaders.costly_ns[GPUI_BUCKET_STORAGE]) -
                    GPUI_NOW(excess, conditions.memory_stall_ns);
    finding->is_seen = ledger->sums.storage.others_share <= 0 &&
                       own_ns > GPUI_NOTABLE_SHARE * gpui_step_ns(ledger);
}

const struct gpui_cause gpui_cause_disk_wait = {
    .name = "disk-wait", .origin = GPUI_FROM_OUTSIDE, .claim = claim};
