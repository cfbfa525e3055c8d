// The sentences of peer-wait.
#include "tools/analysis/report/rank_summary.h"
#include "tools/output/sentences/wording.h"
#include "tools/output/words.h"

static void describe_loss(const struct gpui_rank_summary *late, const struct gpui_host_process *job,
                          char **text) {
    gpui_say(text, "That rank loses %s a step to %s%s%s.", gpui_time_phrase(late->cause_ns).text,
             late->cause->name, late->culprits ? ", caused by " : "",
             late->culprits ? gpui_pids_phrase(&late->culprit, late->culprits, job).text : "");
}

static void explain_lateness(const struct gpui_finding *finding, struct gpui_explanation *words) {
    const struct gpui_lateness *lateness = finding->facts;
    const struct gpui_header *late = &lateness->late->header;
    gpui_say(&words->evidence, "%.0f%% of the waiting is for rank %d (pid %u on %s).",
             100 * finding->culprits.items[0].share, late->rank, late->pid, late->host);
    if (lateness->loss) {
        describe_loss(lateness->loss, finding->ledger->process_table->job, &words->evidence);
    }
    if (lateness->more_ns > 0) {
        gpui_say(&words->evidence, "Its step has %s more than this rank's of \"%s\".",
                 gpui_time_phrase(lateness->more_ns).text,
                 gpui_bucket_names[lateness->bucket].title);
    }
    if (lateness->loss) {
        gpui_say(&words->advice, "Fix that first: the report of rank %d says how.", late->rank);
    } else if (lateness->more_ns > 0) {
        gpui_say(&words->advice, "Even out the ranks' work, starting with that part of rank %d's.",
                 late->rank);
    } else if (lateness->awaited) {
        gpui_say(&words->evidence, "That rank waits too, most of all for rank %d.",
                 lateness->awaited->header.rank);
        gpui_say(&words->advice,
                 "Start with the first rank of the summary in `gpuinterpose report`.");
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

const struct gpui_wording gpui_wording_peer_wait = {"it waits for a later rank", explain};
