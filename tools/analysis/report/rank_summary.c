#include "tools/analysis/report/rank_summary.h"

#include <math.h>

#include "tools/analysis/report/report.h"
#include "tools/trace/workers.h"

// A smaller part of the wait than this does not explain it.
#define MIN_EXPLAINED_SHARE 0.3

static struct gpui_job_process *job_process_of(const struct gpui_job *job,
                                               const struct gpui_host_process *host_process) {
    const struct gpui_job_process *found =
        host_process->traced ? gpui_find_rank(job, (uint64_t)host_process->traced->header.rank)
                             : NULL;
    return found && found->process == host_process->traced ? job->members.items[found->place]
                                                           : NULL;
}

static void share_out_delay(struct gpui_job_process *job_process,
                            const struct gpui_ledger *ledger) {
    double most_ns = 0;
    for (size_t i = 0; job_process->job && i < ledger->uses.list.count; i++) {
        const struct gpui_host_process *host_process = ledger->uses.list.items[i].process;
        double waited_ns =
            gpui_per_step(ledger, ledger->uses.list.items[i].use.taken_ns[GPUI_PEERS]);
        struct gpui_job_process *late =
            waited_ns > 0 ? job_process_of(job_process->job, host_process) : NULL;
        if (late) {
            late->rank_summary.delay_ns +=
                waited_ns / (double)(job_process->job->members.count - 1);
            job_process->rank_summary.awaited =
                waited_ns > most_ns ? late : job_process->rank_summary.awaited;
            most_ns = fmax(most_ns, waited_ns);
        }
    }
}

const struct gpui_rank_summary *gpui_rank_summary_of(struct gpui_job_process *job_process) {
    struct gpui_rank_summary *rank_summary = &job_process->rank_summary;
    if (rank_summary->known) {
        return rank_summary;
    }
    gpui_prepare_reports(&(gpui_job_processes){&job_process, 1, 1}, 0);
    const struct gpui_report *report = job_process->prepared;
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
    share_out_delay(job_process, ledger);
    // Its report comes next, but those of a large job do not all fit in memory.
    if (job_process->jobs->job_processes.count > GPUI_MAX_WORKERS) {
        gpui_drop_prepared_report(job_process);
    }
    return rank_summary;
}

void gpui_find_rank_summaries(const gpui_job_processes *job_processes) {
    for (size_t i = 0; i < job_processes->count; i++) {
        if (!job_processes->items[i]->rank_summary.known) {
            gpui_prepare_reports(job_processes, i);
            gpui_rank_summary_of(job_processes->items[i]);
        }
    }
}

void gpui_find_lateness(gpui_findings *findings) {
    struct gpui_finding *finding = gpui_find_cause(findings, &gpui_cause_peer_wait);
    const struct gpui_job_process *own = finding ? finding->ledger->profile->job_process : NULL;
    struct gpui_job_process *late =
        own && own->job && finding->culprits.count
            ? job_process_of(own->job, finding->culprits.items[0].host_process)
            : NULL;
    if (!late) {
        return;
    }
    const struct gpui_rank_summary *summary = gpui_rank_summary_of(late);
    double least_ns = MIN_EXPLAINED_SHARE * finding->culprits.items[0].share * finding->ns_per_step;
    finding->alone_ns = fmax(0, finding->ns_per_step - summary->neighbours_ns);
    struct gpui_lateness *lateness = GPUI_NEW_FACTS(finding, struct gpui_lateness);
    lateness->late = late->process;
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
