// narrow-affinity: the job's own threads queued on its allowed cores while other cores idled.
#include <math.h>

#include "common/system/cores.h"
#include "tools/analysis/causes/core_loss.h"

// The driver's and CUPTI's threads share a bound job's cores too, and cannot be told from its own.
// Unless a run alone has them too, less than this of a step is only a note.
#define MIN_VISIBLE_SHARE 0.15

static bool has_idle_core_outside(const struct gpui_ledger *ledger, const char *list) {
    if (!list || !list[0]) {
        return false;
    }
    cpu_set_t idle = gpui_idle_cores(&ledger->sums.conditions);
    cpu_set_t allowed = gpui_parse_cores(list);
    CPU_OR(&idle, &idle, &allowed);
    return CPU_COUNT(&idle) > CPU_COUNT(&allowed);
}

static int count_cores(const char *list) {
    cpu_set_t cores = gpui_parse_cores(list);
    return CPU_COUNT(&cores);
}

static double busy_cores(const struct gpui_ledger *ledger) {
    return gpui_ratio(gpui_use_of(ledger, ledger->process_table->job)->activity.on_core_ns,
                      ledger->sums.conditions.sampled_ns);
}

// Threads that live for one step are gone before they are sampled. Only the process's own clock
// shows them.
static bool is_full_of_brief_threads(const struct gpui_ledger *ledger) {
    return busy_cores(ledger) > GPUI_NEARLY_ALWAYS * count_cores(gpui_main_cores(ledger)) &&
           has_idle_core_outside(ledger, gpui_main_cores(ledger)) &&
           ledger->sums.bucket_ns[GPUI_BUCKET_ASLEEP] > MIN_VISIBLE_SHARE * ledger->sums.time_ns;
}

static double claim_brief_threads(struct gpui_excess *excess) {
    const struct gpui_ledger *ledger = excess->ledger;
    const struct gpui_ledger *baseline = excess->baseline;
    bool same_work = busy_cores(ledger) * gpui_step_ns(ledger) <
                     GPUI_ALIKE_RATIO * busy_cores(baseline) * gpui_step_ns(baseline);
    return is_full_of_brief_threads(ledger) && same_work &&
                   count_cores(gpui_main_cores(baseline)) > count_cores(gpui_main_cores(ledger))
               ? gpui_claim(excess, GPUI_POOL_OTHER,
                            GPUI_GROWTH(excess, bucket_ns[GPUI_BUCKET_ASLEEP]))
               : 0;
}

static void claim(struct gpui_excess *excess, struct gpui_finding *finding) {
    const struct gpui_ledger *ledger = excess->ledger;
    struct gpui_core_shares own = gpui_own_core_shares(excess);
    struct gpui_core_shares narrow = {
        has_idle_core_outside(ledger, ledger->rows->affinity) ? own.submitters : 0,
        has_idle_core_outside(ledger, ledger->rows->loader.affinity) ? own.helpers : 0};
    struct gpui_core_loss loss = gpui_take_core_loss(excess, GPUI_BUCKET_RUNNABLE, narrow);
    excess->claimed_core_shares = narrow;
    loss.brief_ns = claim_brief_threads(excess);
    finding->ns_per_step = loss.submitters_ns + loss.helpers_ns + loss.brief_ns;
    finding->alone_ns = finding->ns_per_step;
    gpui_finding_blame(finding, ledger->process_table->job, 1, false);
    double step_ns = gpui_step_ns(ledger);
    if (excess->source != GPUI_RUN_ALONE && finding->ns_per_step <= MIN_VISIBLE_SHARE * step_ns) {
        loss.own_threads_ns = own.submitters * GPUI_NOW(excess, bucket_ns[GPUI_BUCKET_RUNNABLE]);
        finding->ns_per_step = 0;
        finding->is_seen = loss.own_threads_ns > GPUI_NOTABLE_SHARE * step_ns;
    }
    *GPUI_NEW_FACTS(finding, struct gpui_core_loss) = loss;
}

static bool notice(const struct gpui_ledger *ledger, const struct gpui_ledger *baseline,
                   struct gpui_finding *note) {
    GPUI_NEW_FACTS(note, struct gpui_core_loss)->brief_ns =
        gpui_per_step(ledger, ledger->sums.bucket_ns[GPUI_BUCKET_ASLEEP]);
    return !baseline && ledger->process_table && is_full_of_brief_threads(ledger);
}

const struct gpui_cause gpui_cause_narrow_affinity = {
    .name = "narrow-affinity", .origin = GPUI_FROM_PLACEMENT, .claim = claim, .notice = notice};
