// memory-pressure: the job read back pages that it had lost, or stalled while memory was reclaimed.
#include <math.h>

#include "tools/analysis/causes/blame.h"
#include "tools/analysis/causes/cause.h"
#include "tools/analysis/causes/pid_advice.h"
#include "tools/analysis/causes/reading.h"

// A cgroup that uses this much of its limit reclaims from itself, whatever the host has free.
#define FULL_SHARE 0.9

// A process that holds or reads less than this pushes nobody out.
#define MIN_SUSPECT_BYTES 256e6

static bool is_at_limit(const struct gpui_group_signal *group) {
    return group->memory_limit_bytes &&
           (double)group->memory_bytes > FULL_SHARE * (double)group->memory_limit_bytes;
}

static double appetite_of(const struct gpui_excess *excess, struct gpui_neighbour neighbour) {
    double bytes =
        gpui_resident_bytes(neighbour.now) - gpui_resident_bytes(neighbour.before) +
        GPUI_NEW_ACTIVITY(excess, neighbour, storage_bytes) * excess->ledger->sums.time_ns;
    return bytes > MIN_SUSPECT_BYTES ? bytes : 0;
}

static double claim(struct gpui_excess *excess) {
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

static void describe(const struct gpui_excess *excess, struct gpui_finding *finding) {
    const struct gpui_ledger *ledger = excess->ledger;
    const struct gpui_condition_sums *conditions = &ledger->sums.conditions;
    gpui_say(&finding->evidence, "In a step it read %.1f MB from storage, with %.1f major faults",
             gpui_mb(GPUI_NOW(excess, storage.traffic.read_bytes)),
             GPUI_NOW(excess, storage.traffic.major_faults));
    gpui_say(&finding->evidence, "(%.1f MB and %.1f in the baseline)",
             gpui_mb(GPUI_BEFORE(excess, storage.traffic.read_bytes)),
             GPUI_BEFORE(excess, storage.traffic.major_faults));
    gpui_say(&finding->evidence, "and its cgroup stalled on memory for %.0f%% of the time.",
             gpui_percent_of_run(ledger, conditions->memory_stall_ns));
    if (is_at_limit(&ledger->rows->host.group)) {
        gpui_say(&finding->evidence, "The cgroup is at its limit of %.0f MB.",
                 gpui_mb((double)ledger->rows->host.group.memory_limit_bytes));
        gpui_say(&finding->advice,
                 "Raise the job's memory limit (`docker update --memory`, `sbatch --mem`, or the "
                 "pod's limits.memory), or use fewer loader workers.");
    } else if (conditions->reclaimed_bytes > 0) {
        gpui_say(&finding->evidence,
                 "The host reclaimed %.0f MB, read %.0f MB back soon after, and had as little as "
                 "%.0f MB available.",
                 gpui_mb(conditions->reclaimed_bytes), gpui_mb(conditions->refaulted_bytes),
                 gpui_mb((double)ledger->rows->host.available_bytes));
        gpui_say(&finding->advice, "Bound the neighbour's memory: start it with `systemd-run "
                                   "--user --scope -p MemoryHigh=SIZE`.");
    } else {
        gpui_say(&finding->evidence,
                 "No reclaim was seen, so its files were dropped from the page cache on request, "
                 "or had not been read since the last such drop.");
        gpui_say(&finding->advice,
                 "If its data is small beside the available memory (`free -h`), copy it to "
                 "/dev/shm, which holds that memory until you delete it.");
    }
    gpui_advise_pause(excess, finding);
}

void gpui_cause_memory_pressure(struct gpui_excess *excess, struct gpui_finding *finding) {
    const struct gpui_ledger *ledger = excess->ledger;
    const struct gpui_condition_sums *conditions = &ledger->sums.conditions;
    finding->ns_per_step = claim(excess);
    if (is_at_limit(&ledger->rows->host.group)) {
        finding->alone_ns = finding->ns_per_step;
    } else if (conditions->reclaimed_bytes > 0) {
        gpui_suspect(excess, finding, appetite_of);
    }
    describe(excess, finding);
}
