#include "tools/analysis/report/rank_summary.h"

#include <math.h>

// A smaller part of the wait than this does not explain it.
#define MIN_EXPLAINED_SHARE 0.3

void gpui_summarize_rank(const struct gpui_report *report, struct gpui_rank_summary *rank_summary) {
    const struct gpui_ledger *ledger = &report->ledger;
    rank_summary->known = true;
    rank_summary->step_ns = gpui_step_ns(ledger);
    for (int bucket = 0; bucket < GPUI_BUCKETS; bucket++) {
        rank_summary->bucket_ns[bucket] = gpui_per_step(ledger, ledger->sums.bucket_ns[bucket]);
    }
    for (size_t i = 0; i < report->findings.count; i++) {
        const struct gpui_finding *finding = &report->findings.items[i];
        if (finding->cause == &gpui_cause_peer_wait) {
            continue;
        }
        rank_summary->lost_ns += finding->ns_per_step;
        rank_summary->neighbours_ns += finding->ns_per_step - finding->alone_ns;
        if (!rank_summary->cause) {
            bool by_another = finding->culprits.count &&
                              finding->culprits.items[0].host_process != ledger->process_table->job;
            rank_summary->cause = finding->cause;
            rank_summary->cause_ns = finding->ns_per_step;
            if (by_another) {
                rank_summary->culprits = finding->culprits.count;
                rank_summary->culprit = *finding->culprits.items[0].host_process;
                rank_summary->culprit.job = gpui_format("%s", rank_summary->culprit.job);
            }
        }
    }
}

void gpui_add_lateness(struct gpui_finding *finding, const struct gpui_process *late,
                       const struct gpui_rank_summary *summary) {
    const struct gpui_job_process *own = finding->ledger->profile->job_process;
    double least_ns = MIN_EXPLAINED_SHARE * finding->culprits.items[0].share * finding->ns_per_step;
    finding->alone_ns = fmax(0, finding->ns_per_step - summary->neighbours_ns);
    struct gpui_lateness *lateness = GPUI_NEW_FACTS(finding, struct gpui_lateness);
    lateness->late = late;
    lateness->loss = summary->cause_ns > least_ns ? summary : NULL;
    for (enum gpui_bucket bucket = 0; bucket < GPUI_BUCKETS; bucket++) {
        double more_ns = summary->bucket_ns[bucket] - GPUI_NOW(finding, bucket_ns[bucket]);
        if (more_ns > fmax(least_ns, lateness->more_ns) && bucket != GPUI_BUCKET_PEER_WAIT) {
            lateness->bucket = bucket;
            lateness->more_ns = more_ns;
        }
    }
    if (summary->awaited && summary->awaited != own &&
        summary->bucket_ns[GPUI_BUCKET_PEER_WAIT] > least_ns) {
        lateness->awaited = summary->awaited->process;
    }
}
