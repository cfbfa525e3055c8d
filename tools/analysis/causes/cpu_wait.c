// cpu-wait: the job's threads were runnable while others had their cores.
#include <math.h>

#include "common/system/cores.h"
#include "tools/analysis/causes/blame.h"
#include "tools/analysis/causes/core_loss.h"

// A job is its own culprit if it has this many more threads than cores, or more than its baseline.
#define MIN_OVERSUBSCRIPTION 1.5

static bool crowds_itself(const struct gpui_excess *excess) {
    const struct gpui_ledger *ledger = excess->ledger;
    cpu_set_t cores = gpui_parse_cores(ledger->rows->affinity ? ledger->rows->affinity : "");
    return gpui_host_is_full(ledger) &&
           (gpui_busy_threads(ledger) >
            MIN_OVERSUBSCRIPTION * fmin(CPU_COUNT(&cores), gpui_busy_threads(excess->baseline)));
}

// Of the waiting that no earlier cause took. Loaders' shares are of what is left of their pool.
static struct gpui_core_shares shares_to_take(const struct gpui_excess *excess, bool own_too) {
    struct gpui_core_shares own = gpui_own_core_shares(excess);
    struct gpui_core_shares gone = excess->claimed_core_shares;
    struct gpui_core_shares left_out = own_too ? gone : own;
    return (struct gpui_core_shares){1 - left_out.submitters,
                                     gpui_ratio(1 - left_out.helpers, 1 - gone.helpers)};
}

static void claim(struct gpui_excess *excess, struct gpui_finding *finding) {
    bool own_too = crowds_itself(excess);
    struct gpui_core_loss loss =
        gpui_take_core_loss(excess, GPUI_BUCKET_RUNNABLE, shares_to_take(excess, own_too));
    finding->ns_per_step = loss.submitters_ns + loss.helpers_ns;
    if (finding->ns_per_step <= 0) {
        return;
    }
    bool uncertain =
        loss.late_ns * 2 > loss.submitters_ns && excess->ledger->sums.gpu.loss.waited_ns > 0;
    unsigned how = own_too ? GPUI_BLAME_JOB_TOO : GPUI_BLAME_OTHERS;
    gpui_blame(excess, finding, GPUI_CORES, loss.submitters_ns / finding->ns_per_step,
               how | (uncertain ? GPUI_BLAME_SUSPECTS : 0));
    gpui_blame(excess, finding, GPUI_LOADER_CORES, loss.helpers_ns / finding->ns_per_step, how);
    for (size_t i = 0; i < finding->culprits.count; i++) {
        if (finding->culprits.items[i].host_process == excess->ledger->process_table->job) {
            finding->alone_ns = finding->culprits.items[i].share * finding->ns_per_step;
        }
    }
    *GPUI_NEW_FACTS(finding, struct gpui_core_loss) = loss;
}

const struct gpui_cause gpui_cause_cpu_wait = {
    .name = "cpu-wait", .origin = GPUI_FROM_OUTSIDE, .claim = claim};
