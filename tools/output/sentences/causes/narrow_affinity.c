// The sentences of narrow-affinity.
#include <math.h>

#include "common/system/cores.h"
#include "tools/output/advice/cores.h"
#include "tools/output/advice/launchers.h"
#include "tools/output/advice/pids.h"
#include "tools/output/sentences/wording.h"

static void advise(const struct gpui_finding *finding, struct gpui_explanation *words) {
    const struct gpui_ledger *ledger = finding->ledger;
    struct gpui_core_loss loss = *(const struct gpui_core_loss *)finding->facts;
    char **advice = &words->advice;
    const char *present = gpui_starved_cores(ledger, loss);
    present = present[0] ? present : gpui_main_cores(ledger);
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
        gpui_say(&words->evidence,
                 "It started on %u cores and then bound itself, as some libraries do when they are "
                 "imported.",
                 process->header.first_cores);
    }
    cpu_set_t spare =
        gpui_spare_cores(ledger, present, (int)fmax(1, ceil(gpui_busy_threads(ledger)) - count));
    if (!CPU_COUNT(&spare)) {
        gpui_say(&words->evidence, "It was granted no idle core.");
        gpui_say(advice,
                 "Ask its scheduler for %.0f cores, or use fewer threads and workers, as with "
                 "`OMP_NUM_THREADS=%d`.",
                 fmax(ceil(gpui_busy_threads(ledger)), count + 1), count);
        return;
    }
    char list[GPUI_CORE_LIST_BYTES];
    CPU_OR(&cores, &cores, &spare);
    gpui_format_cores(&cores, list, sizeof list);
    gpui_say(advice,
             "Allow it more cores, such as %s. Workers inherit a binding, so look for what sets "
             "it: %sOMP_PROC_BIND, KMP_AFFINITY, or a library as it is imported.",
             list, bound_itself ? "" : "the launcher, ");
    gpui_advise_move(finding, gpui_starved_pid(ledger, loss), list, words);
}

static void explain(const struct gpui_finding *finding, struct gpui_explanation *words) {
    const struct gpui_ledger *ledger = finding->ledger;
    struct gpui_core_loss loss = *(const struct gpui_core_loss *)finding->facts;
    if (loss.own_threads_ns > 0) {
        words->name = "own-threads";
        gpui_say(&words->evidence,
                 "For %.0f%% of a step, its submitting threads wait while its other threads, the "
                 "driver's and CUPTI's among them, have their cores (%s).",
                 100 * loss.own_threads_ns / gpui_step_ns(ledger),
                 gpui_starved_cores(ledger, (struct gpui_core_loss){0}));
    } else if (loss.brief_ns > loss.submitters_ns + loss.helpers_ns) {
        gpui_say(&words->evidence,
                 "It keeps all its allowed cores (%s) busy while others idle, and sleeps for "
                 "%.0f%% of the time on threads that live too briefly to be sampled.",
                 gpui_main_cores(ledger),
                 gpui_percent_of_run(ledger, ledger->sums.bucket_ns[GPUI_BUCKET_ASLEEP]));
    } else {
        cpu_set_t idle = gpui_idle_cores(&ledger->sums.conditions);
        gpui_say_core_wait(finding, &words->evidence);
        gpui_say(&words->evidence,
                 "The job's own threads and child processes had those cores, %.1f of them busy at "
                 "a time, while %d of the host's cores idled.",
                 gpui_busy_threads(ledger), CPU_COUNT(&idle));
    }
    advise(finding, words);
}

const struct gpui_wording gpui_wording_narrow_affinity = {"it is bound to too few cores",
                                                          GPUI_NO_CORE, explain};
