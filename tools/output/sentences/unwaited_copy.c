// unwaited-copy: nothing waited for an asynchronous copy. It costs no time, so it is only ever a
// note.
#include <inttypes.h>

#include "tools/output/sentences/note.h"
#include "tools/output/tables/call_sites.h"

static void say_route(const struct gpui_route *route, char **text, const char *ending) {
    const char *way = route->direction == GPUI_DOWNLOAD ? "from" : "to";
    uint64_t device = route->peer ? route->peer : route->device;
    gpui_say(text, "%" PRIu64 " %s GPU %" PRIu64 "%s", route->unwaited, way,
             device ? device - 1 : 0, ending);
}

void gpui_note_unwaited_copies(const struct gpui_profile *profile, gpui_explanations *notes) {
    struct gpui_process *process = profile->process;
    const struct gpui_transfers *transfers = &profile->transfers;
    const struct gpui_unwaited *unwaited = &transfers->unwaited;
    if (!unwaited->copies) {
        return;
    }
    struct gpui_explanation *note = GPUI_APPEND(*notes);
    note->name = "unwaited-copy";
    gpui_say(&note->evidence,
             "No sync, event or stream order covers %" PRIu64 " asynchronous cop%s, of %s in all:",
             unwaited->copies, unwaited->copies > 1 ? "ies" : "y",
             gpui_size_phrase((double)unwaited->bytes).text);
    uint64_t left = unwaited->copies;
    for (size_t i = 0; i < transfers->routes.count; i++) {
        const struct gpui_route *route = &transfers->routes.items[i];
        if (route->unwaited) {
            left -= route->unwaited;
            say_route(route, &note->evidence, left ? "," : ".");
        }
    }
    gpui_say(&note->evidence, "One is from %s.",
             gpui_call_phrase(process, unwaited->api, unwaited->stack).text);
    if (unwaited->freed) {
        gpui_say(&note->evidence, "For %" PRIu64 ", %s released a buffer first.", unwaited->freed,
                 gpui_familiar_name(gpui_api_of(&process->names, unwaited->free_api)));
    }
    if (unwaited->freed < unwaited->copies) {
        gpui_say(&note->evidence, "For %" PRIu64 ", the program ended first.",
                 unwaited->copies - unwaited->freed);
    }
    gpui_say(&note->advice,
             "A timer around such copies does not time them, and their data may not be there yet. "
             "Wait for each of their streams with cudaStreamSynchronize; cudaDeviceSynchronize "
             "covers only the current device.");
}
