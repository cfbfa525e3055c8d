// The sentences on slow intervals that only the coarse history still has.
#include <time.h>

#include "common/system/clock.h"
#include "tools/output/sentences/note.h"
#include "tools/output/sentences/wording.h"

enum {
    COMMAND_COLUMNS = 60
};

static struct gpui_phrase wall_phrase(const struct gpui_process *process, uint64_t age_ns) {
    time_t seconds = (time_t)((process->header.anchor_wall_ns + age_ns) / GPUI_SECOND);
    struct gpui_phrase phrase = {""};
    struct tm parts;
    if (localtime_r(&seconds, &parts)) {
        strftime(phrase.text, sizeof phrase.text, "%F %T %Z", &parts);
    }
    return phrase;
}

void gpui_explain_from_history(const struct gpui_finding *finding, struct gpui_explanation *words) {
    free(words->evidence);
    free(words->action);
    words->action = NULL;
    words->evidence =
        gpui_format("The events of that time were overwritten. By the summary that is left, %s.",
                    gpui_because(finding));
    if (finding->culprits.count) {
        gpui_say(&words->evidence, "Busy there just then was %s.",
                 gpui_culprits_phrase(finding).text);
    }
}

void gpui_note_past(const struct gpui_past *past, const struct gpui_process *process,
                    gpui_explanations *notes) {
    for (size_t i = 0; i < past->slowest.list.count; i++) {
        const struct gpui_episode *episode = &past->slowest.list.items[i];
        const gpui_findings *findings = &episode->assessment.findings;
        if (episode->when.start_ns > process->header.overwritten_until_ns) {
            continue; // the trace has it in full
        }
        uint64_t from_ns = episode->when.start_ns - past->history->start_ns;
        char *text = gpui_format("From %.1f s to %.1f s of its run (starting %s), it launched %.2f "
                                 "times more slowly than usual.",
                                 (double)from_ns / 1e9,
                                 ((double)from_ns + gpui_length_ns(episode->when)) / 1e9,
                                 wall_phrase(process, from_ns).text,
                                 gpui_slowdown(&episode->loss, episode->loss.lost_ns));
        if (findings->count) {
            gpui_say(&text, "About %.0f%% of that looks like %s.", 100 * findings->items->share,
                     gpui_cause_name(findings->items));
        } else {
            gpui_say(&text,
                     "The summary of that time shows no cause; it may have done other work.");
        }
        if (findings->count && findings->items->culprits.count) {
            const struct gpui_host_process *suspect = findings->items->culprits.items->host_process;
            gpui_say(&text, "Suspected: pid %u (%s, user %s), which was busy there just then.",
                     suspect->pid, gpui_fit(suspect->command, COMMAND_COLUMNS).text, suspect->user);
        }
        gpui_add_note(notes, "earlier-slowdown", NULL, "%s", text);
        notes->items[notes->count - 1].is_implied = findings->count > 0; // it is an episode too
        free(text);
    }
}
