// Notes on the slow intervals that only the coarse history still has.
#include <inttypes.h>
#include <time.h>

#include "common/system/clock.h"
#include "tools/output/sentences/note.h"

enum {
    COMMAND_COLUMNS = 60
};

static struct gpui_phrase wall_phrase(const struct gpui_process *process, uint64_t age_ns) {
    time_t seconds = (time_t)((process->header.anchor_wall_ns + age_ns) / GPUI_SECOND);
    struct gpui_phrase phrase = {""};
    struct tm parts;
    if (gmtime_r(&seconds, &parts)) {
        strftime(phrase.text, sizeof phrase.text, "%F %T UTC", &parts);
    }
    return phrase;
}

void gpui_note_past(const struct gpui_past *past, const struct gpui_process *process,
                    gpui_explanations *notes) {
    for (size_t i = 0; i < past->stretches.count; i++) {
        const struct gpui_slow_stretch *stretch = &past->stretches.items[i];
        uint64_t from_ns = stretch->first * past->history->epoch_ns;
        uint64_t to_ns = stretch->end * past->history->epoch_ns;
        if (past->history->start_ns + from_ns > process->header.overwritten_until_ns) {
            continue; // the findings have it in full
        }
        char *text =
            gpui_format("From %.1f s to %.1f s of its run (starting %s),", (double)from_ns / 1e9,
                        (double)to_ns / 1e9, wall_phrase(process, from_ns).text);
        if (stretch->slowdown > 0) {
            gpui_say(&text, "it launched %.2f times more slowly than usual.", stretch->slowdown);
        } else {
            gpui_say(&text, "it gave the GPU no work.");
        }
        if (stretch->cause) {
            gpui_say(&text, "About %.0f%% of that looks like %s.", 100 * stretch->share,
                     stretch->cause);
        } else {
            gpui_say(&text,
                     "The summary of that time shows no cause; it may have done other work.");
        }
        if (stretch->suspect.pid) {
            gpui_say(&text,
                     "Suspected: pid %" PRIu64 " (%s, user %s), which was busy there just then.",
                     stretch->suspect.pid, gpui_fit(stretch->suspect.command, COMMAND_COLUMNS).text,
                     stretch->suspect.user);
        }
        gpui_add_note(notes, "earlier-slowdown", NULL, "%s", text);
        free(text);
    }
}
