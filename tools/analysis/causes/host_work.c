#include "tools/analysis/causes/host_work.h"

#include <math.h>

#include "common/system/command.h"

// The probe's time differs by up to a fifth between quiet runs. The lower ratio is enough where
// the command is the same, and a neighbour is large enough to be the reason.
#define PLAIN_PROBE_RATIO 1.3
#define FAINT_PROBE_RATIO 1.1

double gpui_probe_ratio(const struct gpui_excess *excess) {
    const struct gpui_condition_sums *now = &excess->ledger->sums.conditions;
    const struct gpui_condition_sums *before = &excess->baseline->sums.conditions;
    return gpui_ratio(gpui_ratio(before->probe_speed, before->probes),
                      gpui_ratio(now->probe_speed, now->probes));
}

double gpui_memory_weight(const struct gpui_excess *excess, struct gpui_neighbour neighbour) {
    double load = GPUI_NEW_ACTIVITY(excess, neighbour, on_core_ns);
    double sibling_load = GPUI_NEW_ACTIVITY(excess, neighbour, on_siblings_ns);
    bool streams = load > GPUI_MIN_LOAD &&
                   gpui_resident_bytes(neighbour.now) > GPUI_MIN_STREAMING_BYTES &&
                   gpui_probe_ratio(excess) > FAINT_PROBE_RATIO;
    return (streams ? load : 0) + (sibling_load > GPUI_MIN_LOAD ? sibling_load : 0);
}

bool gpui_has_same_command(const struct gpui_excess *excess) {
    return gpui_same_command(&excess->ledger->profile->process->header,
                             &excess->baseline->profile->process->header);
}

bool gpui_host_was_slowed(const struct gpui_excess *excess) {
    bool has_suspect = false;
    for (size_t i = 0; i < excess->ledger->uses.list.count; i++) {
        struct gpui_neighbour neighbour = gpui_neighbour_at(excess, i);
        has_suspect |= neighbour.process && gpui_memory_weight(excess, neighbour) > 0;
    }
    bool plain =
        gpui_probe_ratio(excess) > PLAIN_PROBE_RATIO &&
        (has_suspect || gpui_new_rate(excess, excess->ledger->sums.conditions.unseen_ns,
                                      excess->baseline->sums.conditions.unseen_ns) > GPUI_MIN_LOAD);
    return plain || (has_suspect && gpui_has_same_command(excess));
}

static double submitters_work_ns(const struct gpui_ledger *ledger) {
    return gpui_per_step(ledger, ledger->sums.bucket_ns[GPUI_BUCKET_ON_CORE] +
                                     ledger->sums.bucket_ns[GPUI_BUCKET_IN_CALL]);
}

double gpui_claim_host_work(struct gpui_excess *excess, double least_ratio) {
    // A server with fewer requests sleeps longer, and its host work is slower with cold caches.
    if (gpui_per_step(excess->ledger, excess->ledger->idle_ns) >
        GPUI_ALIKE_RATIO * gpui_per_step(excess->baseline, excess->baseline->idle_ns)) {
        return 0;
    }
    double before_ns = submitters_work_ns(excess->baseline);
    double counted_ns = before_ns * (gpui_work_ratio(excess) - 1);
    double left_ns = fmin(excess->on_core_ns, excess->unclaimed_ns[GPUI_POOL_AWAKE]) - counted_ns;
    double claimed_ns = left_ns > (least_ratio - 1) * (before_ns + counted_ns)
                            ? gpui_claim_on_core(excess, left_ns)
                            : 0;
    if (GPUI_NOW(excess, loaders.state_ns[GPUI_BUCKET_ON_CORE]) >
        least_ratio * GPUI_BEFORE(excess, loaders.state_ns[GPUI_BUCKET_ON_CORE])) {
        claimed_ns += gpui_claim_loader(excess, GPUI_BUCKET_ON_CORE, 1);
    }
    return claimed_ns;
}

double gpui_host_work_ns(const struct gpui_ledger *ledger) {
    return submitters_work_ns(ledger) +
           gpui_per_step(ledger, ledger->sums.loaders.costly_ns[GPUI_BUCKET_ON_CORE]);
}
