// narrow-affinity: the job's own threads queued on its allowed cores while other cores idled.
#include <math.h>

#include "common/system/cores.h"
#include "tools/analysis/causes/cause.h"
#include "tools/analysis/causes/core_loss.h"
#include "tools/analysis/causes/launchers.h"

// The driver's and CUPTI's threads share a bound job's cores too, and cannot be told from its own.
// With no baseline to take them out, less than this of a step is only a note.
#define MIN_VISIBLE_SHARE 0.15
#define MIN_NOTABLE_SHARE 0.05

static bool has_idle_core_outside(const struct gpui_ledger *ledger, const char *list) {
    if (!list || !list[0]) {
        return false;
    }
    cpu_set_t idle = gpui_idle_cores(&ledger->conditions);
    cpu_set_t allowed = gpui_parse_cores(list);
    CPU_OR(&idle, &idle, &allowed);
    return CPU_COUNT(&idle) > CPU_COUNT(&allowed);
}

static void advise(const struct gpui_ledger *ledger, struct gpui_core_loss loss, char **advice) {
    const char *present = gpui_starved_cores(ledger, loss);
    cpu_set_t cores = gpui_parse_cores(present);
    int count = CPU_COUNT(&cores);
    const struct gpui_process *process = ledger->summary->process;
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
             "Allow it more cores: `taskset -acp %s %u`, and the same for each worker process. "
             "Workers inherit a binding, so look for what sets it: %sOMP_PROC_BIND, KMP_AFFINITY, "
             "or a library as it is imported.",
             list, gpui_starved_pid(ledger, loss), bound_itself ? "" : "the launcher, ");
}

void gpui_cause_narrow_affinity(struct gpui_inquiry *inquiry, struct gpui_finding *finding) {
    const struct gpui_ledger *ledger = inquiry->ledger;
    struct gpui_core_shares own = gpui_own_core_shares(inquiry);
    struct gpui_core_shares narrow = {
        has_idle_core_outside(ledger, ledger->cores.affinity) ? own.submitters : 0,
        has_idle_core_outside(ledger, ledger->loaders.affinity) ? own.helpers : 0};
    struct gpui_core_loss loss = gpui_take_core_loss(inquiry, GPUI_BUCKET_RUNNABLE, narrow);
    inquiry->claimed_core_shares = narrow;
    finding->ns_per_step = loss.submitters_ns + loss.helpers_ns;
    finding->alone_ns = finding->ns_per_step;
    gpui_finding_blame(finding, ledger->cast->job, 1, false);
    cpu_set_t idle = gpui_idle_cores(&ledger->conditions);
    gpui_describe_core_loss(ledger, loss, &finding->evidence);
    gpui_say(&finding->evidence,
             "The job's own threads and child processes had those cores, %.1f of them busy at a "
             "time, while %d of the host's cores idled.",
             gpui_busy_threads(ledger), CPU_COUNT(&idle));
    advise(ledger, loss, &finding->advice);
    if (inquiry->baseline) {
        return;
    }
    double step_ns = gpui_step_ns(ledger);
    finding->ns_per_step =
        finding->ns_per_step > MIN_VISIBLE_SHARE * step_ns ? finding->ns_per_step : 0;
    double own_ns = own.submitters * GPUI_NOW(inquiry, bucket_ns[GPUI_BUCKET_RUNNABLE]);
    if (finding->ns_per_step <= 0 && own_ns > MIN_NOTABLE_SHARE * step_ns) {
        gpui_add_note(inquiry->notes, "own-threads", "Allow it more cores.",
                      "For %.0f%% of a step, its submitting threads wait while its other threads, "
                      "the driver's and CUPTI's among them, have their cores (%s).",
                      100 * own_ns / step_ns,
                      gpui_starved_cores(ledger, (struct gpui_core_loss){.submitters_ns = 1}));
    }
}
