#include "tools/analysis/report/rank_summary.h"

#include <math.h>
#include <string.h>

#include "tools/analysis/phrases.h"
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
        if (strcmp(finding->cause, "peer-wait") == 0) {
            continue;
        }
        rank_summary->lost_ns += finding->ns_per_step;
        rank_summary->neighbours_ns += finding->ns_per_step - finding->alone_ns;
        if (!rank_summary->cause) {
            bool by_another = finding->culprits.count &&
                              finding->culprits.items[0].host_process != ledger->process_table->job;
            rank_summary->cause = finding->cause;
            rank_summary->cause_ns = finding->ns_per_step;
            rank_summary->culprit =
                by_another ? gpui_finding_name_culprits(finding, ledger->process_table->job) : NULL;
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

// Returns whether it found a difference that explains the wait.
static bool compare_ledgers(const struct gpui_rank_summary *late, const struct gpui_ledger *ledger,
                            struct gpui_finding *finding) {
    enum gpui_bucket most = GPUI_BUCKET_KERNEL;
    double most_ns = 0;
    for (enum gpui_bucket bucket = 0; bucket < GPUI_BUCKETS; bucket++) {
        double more_ns =
            late->bucket_ns[bucket] - gpui_per_step(ledger, ledger->sums.bucket_ns[bucket]);
        if (more_ns > most_ns && bucket != GPUI_BUCKET_PEER_WAIT) {
            most = bucket;
            most_ns = more_ns;
        }
    }
    if (most_ns < MIN_EXPLAINED_SHARE * finding->ns_per_step * finding->culprits.items[0].share) {
        return false;
    }
    gpui_say(&finding->evidence, "Its step has %s more than this rank's of \"%s\".",
             gpui_time_phrase(most_ns).text, gpui_bucket_names[most].title);
    return true;
}

static void explain(struct gpui_finding *finding, const struct gpui_ledger *ledger,
                    struct gpui_job_process *late) {
    const struct gpui_rank_summary *rank_summary = gpui_rank_summary_of(late);
    const struct gpui_header *header = &late->process->header;
    const struct gpui_job_process *own = ledger->profile->job_process;
    double share = finding->culprits.items[0].share;
    double least_ns = MIN_EXPLAINED_SHARE * share * finding->ns_per_step;
    gpui_say(&finding->evidence, "%.0f%% of the waiting is for rank %d (pid %u on %s).",
             100 * share, header->rank, header->pid, header->host);
    finding->alone_ns = fmax(0, finding->ns_per_step - rank_summary->neighbours_ns);
    bool has_cause = rank_summary->cause && rank_summary->cause_ns > least_ns;
    if (has_cause) {
        gpui_say(&finding->evidence, "That rank loses %s a step to %s%s%s.",
                 gpui_time_phrase(rank_summary->cause_ns).text, rank_summary->cause,
                 rank_summary->culprit ? ", caused by " : "",
                 rank_summary->culprit ? rank_summary->culprit : "");
        gpui_say(&finding->advice, "Mend that first: the report of rank %d says how.",
                 header->rank);
    }
    if (compare_ledgers(rank_summary, ledger, finding)) {
        if (!has_cause) {
            gpui_say(&finding->advice,
                     "Even out the ranks' work, starting with that part of rank %d's.",
                     header->rank);
        }
    } else if (rank_summary->awaited && rank_summary->awaited != own &&
               rank_summary->bucket_ns[GPUI_BUCKET_PEER_WAIT] > least_ns && !has_cause) {
        gpui_say(&finding->evidence, "That rank waits in its turn, most of all for rank %d.",
                 rank_summary->awaited->process->header.rank);
        gpui_say(&finding->advice,
                 "Start with the first rank of the summary in `gpuinterpose report`.");
    } else if (!has_cause) {
        gpui_say(&finding->evidence,
                 "Its steps are like this rank's in the mean, so the ranks take "
                 "turns at being late.");
        gpui_say(&finding->advice,
                 "Make the steps vary less, as with inputs of like size, or exchange "
                 "less often.");
    }
}

void gpui_explain_lateness(gpui_findings *findings, const struct gpui_ledger *ledger) {
    const struct gpui_job_process *own = ledger->profile->job_process;
    for (size_t i = 0; own && own->job && i < findings->count; i++) {
        struct gpui_finding *finding = &findings->items[i];
        struct gpui_job_process *late =
            strcmp(finding->cause, "peer-wait") == 0 && finding->culprits.count
                ? job_process_of(own->job, finding->culprits.items[0].host_process)
                : NULL;
        if (late) {
            explain(finding, ledger, late);
        }
    }
}
