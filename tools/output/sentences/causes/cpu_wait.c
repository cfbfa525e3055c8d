// The sentences of cpu-wait.
#include <math.h>

#include "common/system/cores.h"
#include "tools/output/advice/cores.h"
#include "tools/output/advice/pids.h"
#include "tools/output/sentences/wording.h"

// Below this, a part of the waiting is within the error of the samples.
#define MIN_NOTABLE_SHARE 0.2

// A job with more busy threads than this has a pool, whose size can be set.
#define MIN_POOL_THREADS 2.5

static void describe(const struct gpui_finding *finding, struct gpui_explanation *words) {
    const struct gpui_ledger *ledger = finding->ledger;
    double unnamed = finding->unnamed;
    const struct gpui_condition_sums *conditions = &ledger->sums.conditions;
    gpui_say_core_wait(finding, &words->evidence);
    if (finding->culprits.count) {
        gpui_say(&words->evidence, "Of the time that others ran there, about %.0f%% went to %s.",
                 100 * (1 - unnamed), gpui_culprits_phrase(finding).text);
    }
    if (unnamed > MIN_NOTABLE_SHARE) {
        gpui_say(&words->evidence, "%.0f%% went to %s.", 100 * unnamed,
                 conditions->sampled_ns > 0 ? "processes that were hidden from the job or ended "
                                              "between two samples, or to the kernel"
                                            : "a process that is not traced, or to a CPU quota");
    }
    if (gpui_host_is_full(ledger)) {
        gpui_say(&words->evidence,
                 "No core of the host was idle: it has %.0f, and %.1f threads wanted one, %.1f of "
                 "them this job's.",
                 (double)ledger->rows->host.cores,
                 fmax(conditions->runnable_thread_ns, conditions->busy_ns) / conditions->sampled_ns,
                 gpui_busy_threads(ledger));
    }
}

static void advise(const struct gpui_finding *finding, struct gpui_explanation *words) {
    struct gpui_core_loss loss = *(const struct gpui_core_loss *)finding->facts;
    const struct gpui_ledger *ledger = finding->ledger;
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
        gpui_say(&words->advice, "Start it on cores that were idle: `taskset -c %s COMMAND`.",
                 list);
        gpui_advise_move(finding, gpui_starved_pid(ledger, loss), list, words);
    } else if (threads > MIN_POOL_THREADS) {
        gpui_say(&words->advice,
                 "Start %s with `OMP_NUM_THREADS=%.0f`, or as many workers, so that the threads "
                 "fit the %d core%s.",
                 jobs > 1 ? "each of the jobs" : "it",
                 fmax(1, floor((double)CPU_COUNT(&allowed) / jobs)), CPU_COUNT(&allowed),
                 CPU_COUNT(&allowed) == 1 ? "" : "s");
    } else {
        if (ledger->sums.conditions.sampled_ns > 0) {
            gpui_say(&words->evidence, "No other core that it was granted was idle.");
        }
        gpui_say(&words->advice, "Give each job cores of its own.");
    }
    if (finding->culprits.count) {
        gpui_advise_pause(finding, words);
    } else {
        gpui_say(&words->advice, "To see who runs there, record on the host itself too: "
                                 "`gpuinterpose record --host -o FOLDER`.");
    }
}

static void explain(const struct gpui_finding *finding, struct gpui_explanation *words) {
    describe(finding, words);
    advise(finding, words);
}

const struct gpui_wording gpui_wording_cpu_wait = {"it waits for a core", GPUI_NO_CORE, explain};
