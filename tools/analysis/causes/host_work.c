#include "tools/analysis/causes/host_work.h"

#include <math.h>
#include <string.h>

#include "common/system/command.h"
#include "tools/analysis/causes/blame.h"

// The probe's median differs by up to a fifth between quiet runs. The lower ratio is enough where
// the command is the same, and a neighbour is large enough to be the reason.
#define PLAIN_PROBE_RATIO 1.3
#define FAINT_PROBE_RATIO 1.1

// Less of a core than this is a daemon's.
#define MIN_LOAD 0.3

// A smaller process fits in the caches, and hardly reaches memory.
#define MIN_STREAMING_BYTES 16e6

double gpui_probe_ratio(const struct gpui_excess *excess) {
    const struct gpui_durations *now = &excess->ledger->conditions.probe;
    const struct gpui_durations *before = &excess->baseline->conditions.probe;
    return now->count && before->count ? gpui_ratio(gpui_durations_percentile_ns(now, 0.5),
                                                    gpui_durations_percentile_ns(before, 0.5))
                                       : 0;
}

double gpui_new_load(const struct gpui_excess *excess) {
    return gpui_others_load(excess->ledger) - gpui_others_load(excess->baseline);
}

double gpui_new_sibling_load(const struct gpui_excess *excess) {
    const struct gpui_process_table *process_table = excess->ledger->process_table;
    double load = 0;
    for (size_t i = 0; i < process_table->processes.count; i++) {
        load += GPUI_NEW_ACTIVITY(excess, process_table->processes.items[i], on_siblings_ns);
    }
    return load;
}

double gpui_memory_weight(const struct gpui_excess *excess,
                          const struct gpui_host_process *host_process) {
    double load = GPUI_NEW_ACTIVITY(excess, host_process, on_core_ns);
    double sibling_load = GPUI_NEW_ACTIVITY(excess, host_process, on_siblings_ns);
    bool streams = load > MIN_LOAD && host_process->activity.resident_bytes > MIN_STREAMING_BYTES &&
                   gpui_probe_ratio(excess) > FAINT_PROBE_RATIO;
    return (streams ? load : 0) + (sibling_load > MIN_LOAD ? sibling_load : 0);
}

bool gpui_has_same_command(const struct gpui_excess *excess) {
    return gpui_same_command(&excess->ledger->profile->process->header,
                             &excess->baseline->profile->process->header);
}

bool gpui_host_was_slowed(const struct gpui_excess *excess) {
    const struct gpui_process_table *process_table = excess->ledger->process_table;
    bool has_suspect = false;
    for (size_t i = 0; i < process_table->processes.count; i++) {
        has_suspect |= gpui_is_neighbour(process_table, process_table->processes.items[i]) &&
                       gpui_memory_weight(excess, process_table->processes.items[i]) > 0;
    }
    bool plain = gpui_probe_ratio(excess) > PLAIN_PROBE_RATIO &&
                 (has_suspect || gpui_new_rate(excess, excess->ledger->conditions.unseen_ns,
                                               excess->baseline->conditions.unseen_ns) > MIN_LOAD);
    return plain || (has_suspect && gpui_has_same_command(excess));
}

static double submitters_work_ns(const struct gpui_ledger *ledger) {
    return gpui_per_step(ledger, ledger->bucket_ns[GPUI_BUCKET_ON_CORE] +
                                     ledger->bucket_ns[GPUI_BUCKET_IN_CALL]);
}

double gpui_claim_host_work(struct gpui_excess *excess, double least_ratio) {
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
           gpui_per_step(ledger, ledger->loaders.costly_ns[GPUI_BUCKET_ON_CORE]);
}
