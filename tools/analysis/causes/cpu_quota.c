// cpu-quota: a cgroup's quota stopped the job's threads.
#include <math.h>

#include "tools/analysis/causes/cause.h"
#include "tools/analysis/causes/core_loss.h"

void gpui_cause_cpu_quota(struct gpui_excess *excess, struct gpui_finding *finding) {
    const struct gpui_ledger *ledger = excess->ledger;
    const struct gpui_group_signal *group = &ledger->rows->host.group;
    struct gpui_core_loss loss =
        gpui_take_core_loss(excess, GPUI_BUCKET_THROTTLED, (struct gpui_core_shares){1, 1});
    finding->ns_per_step = loss.submitters_ns + loss.helpers_ns;
    finding->alone_ns = finding->ns_per_step;
    double cores = gpui_ratio((double)group->quota_us, (double)group->period_us);
    double periods = gpui_ratio(ledger->sums.time_ns, 1e3 * (double)group->period_us);
    double threads = gpui_busy_threads(ledger);
    gpui_say(&finding->evidence,
             "The cgroup %s has a quota of %.3g cores, and was stopped in %.0f%% of its periods of "
             "%.0f ms. The job wants %.1f threads on cores at a time.",
             gpui_text(&ledger->profile->process->names, group->quota_group), cores,
             100 * fmin(1, gpui_ratio(ledger->sums.conditions.throttled_periods, periods)),
             (double)group->period_us / 1e3, threads);
    gpui_describe_core_loss(ledger, loss, &finding->evidence);
    double wanted = fmax(ceil(threads - 0.25), floor(cores) + 1);
    gpui_say(&finding->advice,
             "Size its thread pools and loaders to the quota, as with `OMP_NUM_THREADS=%.0f`. Or "
             "raise the quota: `docker update --cpus %.0f CONTAINER`, or the pod's limits.cpu.",
             fmax(1, floor(cores)), wanted);
}
