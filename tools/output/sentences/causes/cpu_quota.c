// The sentences of cpu-quota.
#include <math.h>

#include "tools/analysis/causes/core_loss.h"
#include "tools/output/sentences/wording.h"

static void explain(const struct gpui_finding *finding, struct gpui_explanation *words) {
    const struct gpui_ledger *ledger = finding->ledger;
    const struct gpui_group_signal *group = &ledger->rows->host.group;
    double cores = gpui_ratio((double)group->quota_us, (double)group->period_us);
    double periods = gpui_ratio(ledger->sums.time_ns, 1e3 * (double)group->period_us);
    double threads = gpui_busy_threads(ledger);
    gpui_say(&words->evidence,
             "The cgroup %s has a quota of %.3g cores, and was stopped in %.0f%% of its periods of "
             "%.0f ms. The job wants %.1f threads on cores at a time.",
             gpui_text(&ledger->profile->process->names, group->quota_group), cores,
             100 * fmin(1, gpui_ratio(ledger->sums.conditions.throttled_periods, periods)),
             (double)group->period_us / 1e3, threads);
    gpui_say_core_wait(finding, &words->evidence);
    double wanted = fmax(ceil(threads - 0.25), floor(cores) + 1);
    gpui_say(&words->advice,
             "Size its thread pools and loaders to the quota, as with `OMP_NUM_THREADS=%.0f`. Or "
             "raise the quota: `docker update --cpus %.0f CONTAINER`, or the pod's limits.cpu.",
             fmax(1, floor(cores)), wanted);
}

const struct gpui_wording gpui_wording_cpu_quota = {"a CPU quota stops it", GPUI_NO_CORE, explain};
