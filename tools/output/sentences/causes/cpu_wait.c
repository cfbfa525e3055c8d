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
        double cores = (double)ledger->rows->host.cores;
        double wanted =
            fmax(conditions->runnable_thread_ns, conditions->busy_ns) / conditions->sampled_ns;
        gpui_say(&words->evidence,
                 "%s of the host was idle: it has %.0f, and %.1f threads wanted one, %.1f of them "
                 "this job's.",
                 wanted < cores ? "Hardly a core" : "No core", cores, wanted,
                 gpui_busy_threads(ledger));
    }
}

// With no core to move to, those that run more threads than their share of the cores must yield.
static void advise_fewer_threads(const struct gpui_finding *finding, int cores,
                                 struct gpui_explanation *words) {
    const struct gpui_ledger *ledger = finding->ledger;
    double threads = gpui_busy_threads(ledger);
    int jobs = 1;
    for (size_t i = 0; i < finding->culprits.count; i++) {
        jobs += finding->culprits.items[i].host_process != ledger->process_table->job;
    }
    double fair = fmax(1, floor((double)cores / jobs));
    double left = floor((cores - ceil(threads)) / fmax(1, jobs - 1));
    if (threads > fmax(MIN_POOL_THREADS, fair)) {
        gpui_say(&words->advice,
                 "Start %s with `OMP_NUM_THREADS=%.0f`, or as many workers, so that the threads "
                 "fit the %d core%s.",
                 jobs > 1 ? "each of the jobs" : "it", fair, cores, cores == 1 ? "" : "s");
    } else if (jobs > 1 && left > 1) {
        gpui_say(&words->advice,
                 "Limit %s to %.0f threads or workers, or give each job cores of its own.",
                 jobs > 2 ? "each neighbour" : "the neighbour", left);
    } else {
        gpui_say(&words->advice, "Give each job cores of its own.");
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
    if (CPU_COUNT(&spare)) {
        char list[GPUI_CORE_LIST_BYTES];
        gpui_format_cores(&spare, list, sizeof list);
        gpui_say(&words->advice, "Start it on cores that were idle: `taskset -c %s COMMAND`.",
                 list);
        gpui_advise_move(finding, gpui_starved_pid(ledger, loss), list, words);
    } else {
        if (ledger->sums.conditions.sampled_ns > 0 && !gpui_host_is_full(ledger)) {
            gpui_say(&words->evidence, "No other core that it was granted was idle.");
        }
        advise_fewer_threads(finding, CPU_COUNT(&allowed), words);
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
