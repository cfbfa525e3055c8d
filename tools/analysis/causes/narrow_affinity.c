// narrow-affinity: the job's own threads queued on its allowed cores while other cores idled.
#include <math.h>

#include "common/system/cores.h"
#include "tools/analysis/causes/cause.h"
#include "tools/analysis/causes/core_loss.h"
#include "tools/analysis/causes/launchers.h"
#include "tools/analysis/causes/pid_advice.h"

// The driver's and CUPTI's threads share a bound job's cores too, and cannot be told from its own.
// Unless a run alone has them too, less than this of a step is only a note.
#define MIN_VISIBLE_SHARE 0.15
#define MIN_NOTABLE_SHARE 0.05

// A job that keeps its cores this busy has no room on them.
#define SATURATED_SHARE 0.85

// The same work takes up to this much more time on a core when it is crowded.
#define MAX_WORK_GROWTH 1.25

static bool has_idle_core_outside(const struct gpui_ledger *ledger, const char *list) {
    if (!list || !list[0]) {
        return false;
    }
    cpu_set_t idle = gpui_idle_cores(&ledger->sums.conditions);
    cpu_set_t allowed = gpui_parse_cores(list);
    CPU_OR(&idle, &idle, &allowed);
    return CPU_COUNT(&idle) > CPU_COUNT(&allowed);
}

static const char *main_cores(const struct gpui_ledger *ledger) {
    const struct gpui_profile *profile = ledger->profile;
    uint64_t affinity = profile->threads.count ? profile->threads.items[0].affinity : 0;
    return gpui_text(&profile->process->names, affinity);
}

static int count_cores(const char *list) {
    cpu_set_t cores = gpui_parse_cores(list);
    return CPU_COUNT(&cores);
}

static double busy_cores(const struct gpui_ledger *ledger) {
    return gpui_ratio(gpui_use_of(ledger, ledger->process_table->job)->activity.on_core_ns,
                      ledger->sums.conditions.sampled_ns);
}

// Threads that live for one step are gone before a look. Only the process's own clock shows them.
static bool is_full_of_brief_threads(const struct gpui_ledger *ledger) {
    return busy_cores(ledger) > SATURATED_SHARE * count_cores(main_cores(ledger)) &&
           has_idle_core_outside(ledger, main_cores(ledger)) &&
           ledger->sums.bucket_ns[GPUI_BUCKET_ASLEEP] > MIN_VISIBLE_SHARE * ledger->sums.time_ns;
}

static double claim_brief_threads(struct gpui_excess *excess) {
    const struct gpui_ledger *ledger = excess->ledger;
    const struct gpui_ledger *baseline = excess->baseline;
    bool same_work = busy_cores(ledger) * gpui_step_ns(ledger) <
                     MAX_WORK_GROWTH * busy_cores(baseline) * gpui_step_ns(baseline);
    return is_full_of_brief_threads(ledger) && same_work &&
                   count_cores(main_cores(baseline)) > count_cores(main_cores(ledger))
               ? gpui_claim(excess, GPUI_POOL_OTHER,
                            GPUI_GROWTH(excess, bucket_ns[GPUI_BUCKET_ASLEEP]))
               : 0;
}

static void describe_brief_threads(const struct gpui_ledger *ledger, char **evidence) {
    gpui_say(evidence,
             "It keeps all its allowed cores (%s) busy while others idle, and sleeps for %.0f%% of "
             "the time on threads that live too briefly to be sampled.",
             main_cores(ledger),
             gpui_percent_of_run(ledger, ledger->sums.bucket_ns[GPUI_BUCKET_ASLEEP]));
}

// `finding` is NULL for a note.
static void advise(const struct gpui_ledger *ledger, struct gpui_core_loss loss, char **advice,
                   struct gpui_finding *finding) {
    const char *present = gpui_starved_cores(ledger, loss);
    present = present[0] ? present : main_cores(ledger);
    cpu_set_t cores = gpui_parse_cores(present);
    int count = CPU_COUNT(&cores);
    const struct gpui_process *process = ledger->profile->process;
    // What narrowed its cores after it had started was not the launcher.
    bool bound_itself = process->header.first_cores > (uint32_t)count;
    if (!bound_itself &&
        gpui_advise_unbinding(process, (int)fmax(ceil(gpui_busy_threads(ledger)), count + 1),
                              advice)) {
        return;
    }
    if (bound_itself) {
        gpui_say(advice,
                 "It started on %u cores and then bound itself, as some libraries do when they are "
                 "imported.",
                 process->header.first_cores);
    }
    cpu_set_t spare =
        gpui_spare_cores(ledger, present, (int)fmax(1, ceil(gpui_busy_threads(ledger)) - count));
    if (!CPU_COUNT(&spare)) {
        gpui_say(advice,
                 "It was granted no idle core: ask its scheduler for %.0f cores, or use fewer "
                 "threads and workers, as with `OMP_NUM_THREADS=%d`.",
                 fmax(ceil(gpui_busy_threads(ledger)), count + 1), count);
        return;
    }
    char list[GPUI_CORE_LIST_BYTES];
    CPU_OR(&cores, &cores, &spare);
    gpui_format_cores(&cores, list, sizeof list);
    gpui_say(advice,
             "Allow it more cores, such as %s. "
             "Workers inherit a binding, so look for what sets it: %sOMP_PROC_BIND, KMP_AFFINITY, "
             "or a library as it is imported.",
             list, bound_itself ? "" : "the launcher, ");
    if (finding) {
        gpui_advise_move(ledger, gpui_starved_pid(ledger, loss), list, finding);
    }
}

void gpui_cause_narrow_affinity(struct gpui_excess *excess, struct gpui_finding *finding) {
    const struct gpui_ledger *ledger = excess->ledger;
    struct gpui_core_shares own = gpui_own_core_shares(excess);
    struct gpui_core_shares narrow = {
        has_idle_core_outside(ledger, ledger->rows->affinity) ? own.submitters : 0,
        has_idle_core_outside(ledger, ledger->rows->loader.affinity) ? own.helpers : 0};
    struct gpui_core_loss loss = gpui_take_core_loss(excess, GPUI_BUCKET_RUNNABLE, narrow);
    excess->claimed_core_shares = narrow;
    double brief_ns = claim_brief_threads(excess);
    finding->ns_per_step = loss.submitters_ns + loss.helpers_ns + brief_ns;
    finding->alone_ns = finding->ns_per_step;
    gpui_finding_blame(finding, ledger->process_table->job, 1, false);
    cpu_set_t idle = gpui_idle_cores(&ledger->sums.conditions);
    if (brief_ns * 2 > finding->ns_per_step) {
        describe_brief_threads(ledger, &finding->evidence);
    } else {
        gpui_describe_core_loss(ledger, loss, &finding->evidence);
        gpui_say(
            &finding->evidence,
            "The job's own threads and child processes had those cores, %.1f of them busy at a "
            "time, while %d of the host's cores idled.",
            gpui_busy_threads(ledger), CPU_COUNT(&idle));
    }
    advise(ledger, loss, &finding->advice, finding);
    double step_ns = gpui_step_ns(ledger);
    if (excess->source == GPUI_RUN_ALONE || finding->ns_per_step > MIN_VISIBLE_SHARE * step_ns) {
        return;
    }
    double own_ns = own.submitters * GPUI_NOW(excess, bucket_ns[GPUI_BUCKET_RUNNABLE]);
    finding->ns_per_step = 0;
    finding->unpriced = own_ns > MIN_NOTABLE_SHARE * step_ns ? "own-threads" : NULL;
    free(finding->evidence);
    finding->evidence =
        gpui_format("For %.0f%% of a step, its submitting threads wait while its other threads, "
                    "the driver's and CUPTI's among them, have their cores (%s).",
                    100 * own_ns / step_ns,
                    gpui_starved_cores(ledger, (struct gpui_core_loss){.submitters_ns = 1}));
}

void gpui_hazard_narrow_affinity(const struct gpui_ledger *ledger,
                                 const struct gpui_ledger *baseline, struct gpui_note *note) {
    if (!baseline && ledger->process_table && is_full_of_brief_threads(ledger)) {
        describe_brief_threads(ledger, &note->evidence);
        advise(ledger, (struct gpui_core_loss){0}, &note->advice, NULL);
    }
}
