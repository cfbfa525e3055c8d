// The sentences of peer-wait.
#include "tools/analysis/report/reporter.h"
#include "tools/output/sentences/wording.h"
#include "tools/output/words.h"

// A smaller part of the wait than this does not explain it.
#define MIN_EXPLAINED_SHARE 0.3

static double more_ns(const struct gpui_finding *finding, enum gpui_bucket bucket) {
    const struct gpui_rank_summary *late = finding->facts;
    return late->bucket_ns[bucket] - GPUI_NOW(finding, bucket_ns[bucket]);
}

// Of which the late rank has most beyond this one.
static enum gpui_bucket most_unlike(const struct gpui_finding *finding) {
    enum gpui_bucket most = 0;
    for (enum gpui_bucket bucket = 0; bucket < GPUI_BUCKETS; bucket++) {
        if (bucket != GPUI_BUCKET_PEER_WAIT && more_ns(finding, bucket) > more_ns(finding, most)) {
            most = bucket;
        }
    }
    return most;
}

static void describe_loss(const struct gpui_rank_summary *late, const struct gpui_host_process *job,
                          char **text) {
    gpui_say(text, "That rank loses %s a step to %s%s%s.", gpui_time_phrase(late->cause_ns).text,
             late->cause->name, late->culprits ? ", caused by " : "",
             late->culprits ? gpui_pids_phrase(&late->culprit, late->culprits, job).text : "");
}

static void explain_lateness(const struct gpui_finding *finding, struct gpui_explanation *words) {
    const struct gpui_rank_summary *summary = finding->facts;
    const struct gpui_header *late = &summary->process->header;
    double least_ns = MIN_EXPLAINED_SHARE * finding->culprits.items[0].share * finding->ns_per_step;
    enum gpui_bucket bucket = most_unlike(finding);
    bool has_loss = summary->cause_ns > least_ns;
    bool has_more = more_ns(finding, bucket) > least_ns;
    bool waits_too = summary->awaited &&
                     summary->awaited != finding->ledger->profile->job_process &&
                     summary->bucket_ns[GPUI_BUCKET_PEER_WAIT] > least_ns;
    gpui_say(&words->evidence, "%.0f%% of the waiting is for rank %d (pid %u on %s).",
             100 * finding->culprits.items[0].share, late->rank, late->pid, late->host);
    if (has_loss) {
        describe_loss(summary, finding->ledger->process_table->job, &words->evidence);
    }
    if (has_more) {
        gpui_say(&words->evidence, "That rank spends %s more of a step %s.",
                 gpui_time_phrase(more_ns(finding, bucket)).text, gpui_bucket_words(bucket));
    }
    if (has_loss) {
        gpui_say(&words->advice, "Fix that first: `report` with `--pid %u` says how.", late->pid);
    } else if (has_more) {
        gpui_say(&words->advice, "Even out the ranks' work, starting with that part of rank %d's.",
                 late->rank);
    } else if (waits_too) {
        gpui_say(&words->evidence, "That rank waits too, most of all for rank %d.",
                 summary->awaited->process->header.rank);
        gpui_say(&words->advice,
                 "Start with the first rank of the summary in `gpuinterpose report --details`.");
    } else {
        gpui_say(
            &words->evidence,
            "Its steps are like this rank's in the mean, so the ranks take turns at being late.");
        gpui_say(&words->advice,
                 "Make the steps vary less, as with inputs of like size, or exchange less often.");
    }
}

static void explain(const struct gpui_finding *finding, struct gpui_explanation *words) {
    gpui_say(
        &words->evidence,
        "Of its exchanges in a step, %s go to waiting for a later rank, and %s to the transfer.",
        gpui_time_phrase(GPUI_NOW(finding, bucket_ns[GPUI_BUCKET_PEER_WAIT])).text,
        gpui_time_phrase(GPUI_NOW(finding, bucket_ns[GPUI_BUCKET_EXCHANGE])).text);
    if (finding->facts) {
        explain_lateness(finding, words);
    }
}

const struct gpui_wording gpui_wording_peer_wait = {"it waits for a later rank", GPUI_LATE_PEER,
                                                    explain};
