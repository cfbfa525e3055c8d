// cpu-wait: the job's threads were runnable while others had their cores.
#include <math.h>

#include "common/system/cores.h"
#include "tools/analysis/causes/blame.h"
#include "tools/analysis/causes/cause.h"
#include "tools/analysis/causes/core_loss.h"
#include "tools/analysis/causes/pid_advice.h"

// Below this, a part of the waiting is within the error of the samples.
#define MIN_NOTABLE_SHARE 0.2

// A job is its own culprit if it has this many more threads than cores, or more than its baseline.
#define MIN_OVERSUBSCRIPTION 1.5

// A job with more busy threads than this has a pool, whose size can be set.
#define MIN_POOL_THREADS 2.5

static bool host_is_full(const struct gpui_ledger *ledger) {
    cpu_set_t idle = gpui_idle_cores(&ledger->sums.conditions);
    return ledger->sums.conditions.sampled_ns > 0 && !CPU_COUNT(&idle);
}

static bool crowds_itself(const struct gpui_excess *excess) {
    const struct gpui_ledger *ledger = excess->ledger;
    cpu_set_t cores = gpui_parse_cores(ledger->rows->affinity ? ledger->rows->affinity : "");
    return host_is_full(ledger) &&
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

static void describe(const struct gpui_ledger *ledger, struct gpui_core_loss loss, double unnamed,
                     struct gpui_finding *finding) {
    const struct gpui_condition_sums *conditions = &ledger->sums.conditions;
    gpui_describe_core_loss(ledger, loss, &finding->evidence);
    if (finding->culprits.count) {
        char *culprits = gpui_finding_name_culprits(finding, ledger->process_table->job);
        gpui_say(&finding->evidence, "Of the time that others ran there, about %.0f%% went to %s.",
                 100 * (1 - unnamed), culprits);
        free(culprits);
    }
    if (unnamed > MIN_NOTABLE_SHARE) {
        gpui_say(&finding->evidence, "%.0f%% went to %s.", 100 * unnamed,
                 conditions->sampled_ns > 0 ? "processes that were hidden from the job or ended "
                                              "between two looks, or to the kernel"
                                            : "a process that is not traced, or to a CPU quota");
    }
    if (host_is_full(ledger)) {
        gpui_say(&finding->evidence,
                 "No core of the host was idle: it has %.0f, and %.1f threads wanted one, %.1f of "
                 "them this job's.",
                 (double)ledger->rows->host.cores,
                 fmax(conditions->runnable_thread_ns, conditions->busy_ns) / conditions->sampled_ns,
                 gpui_busy_threads(ledger));
    }
}

static void advise(const struct gpui_excess *excess, struct gpui_core_loss loss,
                   struct gpui_finding *finding) {
    const struct gpui_ledger *ledger = excess->ledger;
    const char *present = gpui_starved_cores(ledger, loss);
    cpu_set_t allowed = gpui_parse_cores(present);
    double threads = gpui_busy_threads(ledger);
    cpu_set_t spare =
        gpui_spare_cores(ledger, present, (int)fmax(CPU_COUNT(&allowed), ceil(threads - 0.25)));
    int jobs = 1;
    for (size_t i = 0; i < finding->culprits.count; i++) {
        jobs += finding->culprits.items[i].host_process != ledger->process_table->job;
    }
    if (CPU_COUNT(&spare)) {
        char list[GPUI_CORE_LIST_BYTES];
        gpui_format_cores(&spare, list, sizeof list);
        gpui_say(&finding->advice, "Start it on cores that were idle: `taskset -c %s COMMAND`.",
                 list);
        gpui_advise_move(ledger, gpui_starved_pid(ledger, loss), list, finding);
    } else if (threads > MIN_POOL_THREADS) {
        gpui_say(&finding->advice,
                 "Start %s with `OMP_NUM_THREADS=%.0f`, or as many workers, so that the threads "
                 "fit the %d cores.",
                 jobs > 1 ? "each of the jobs" : "it",
                 fmax(1, floor((double)CPU_COUNT(&allowed) / jobs)), CPU_COUNT(&allowed));
    } else {
        gpui_say(&finding->advice, "%s",
                 ledger->sums.conditions.sampled_ns > 0
                     ? "No other core that it was granted was idle."
                     : "Give each job cores of its own.");
    }
    if (finding->culprits.count) {
        gpui_advise_pause(excess, finding);
    } else {
        gpui_say(&finding->advice, "To see who runs there, record on the host itself too: "
                                   "`gpuinterpose record --host -o FOLDER`.");
    }
}

void gpui_cause_cpu_wait(struct gpui_excess *excess, struct gpui_finding *finding) {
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
    double unnamed =
        gpui_blame(excess, finding, GPUI_CORES, loss.submitters_ns / finding->ns_per_step,
                   how | (uncertain ? GPUI_BLAME_SUSPECTS : 0)) +
        gpui_blame(excess, finding, GPUI_LOADER_CORES, loss.helpers_ns / finding->ns_per_step, how);
    gpui_finding_rank_culprits(finding);
    for (size_t i = 0; i < finding->culprits.count; i++) {
        if (finding->culprits.items[i].host_process == excess->ledger->process_table->job) {
            finding->alone_ns = finding->culprits.items[i].share * finding->ns_per_step;
        }
    }
    describe(excess->ledger, loss, unnamed, finding);
    advise(excess, loss, finding);
}
