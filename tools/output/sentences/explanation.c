#include "tools/output/sentences/explanation.h"

#include <string.h>

const char *gpui_because(const struct gpui_finding *finding) {
    static const char *const words[][2] = {
        {"gpu-time-slice", "it takes turns on the GPU"},
        {"gpu-sharing", "its kernels share the GPU"},
        {"gpu-throttle", "the GPU's clock fell"},
        {"copy-contention", "its copies share the link"},
        {"driver-lock", "its calls wait inside the driver"},
        {"cpu-wait", "it waits for a core"},
        {"cpu-quota", "a CPU quota stops it"},
        {"narrow-affinity", "it is bound to too few cores"},
        {"disk-wait", "it waits for storage"},
        {"network-wait", "it waits for the network"},
        {"memory-pressure", "memory is short"},
        {"memory-bandwidth", "its host work runs slower"},
        {"peer-wait", "it waits for a later rank"},
        {"exchange", "it exchanges data with other ranks"},
        {"more-work", "it does more work"},
        {"unsplit-work", "part of its work is not split among the ranks"},
        {"remote-numa", "its memory is far from its GPU"},
        {"no-peer-access", "its GPUs copy through the host"},
        {"mapped-memory", "its kernels use the host's memory"},
        {"managed-memory", "its managed memory migrates"},
        {"pageable-copy", "it copies pageable memory"},
    };
    size_t i = 0;
    while (i + 1 < GPUI_COUNT_OF(words) && strcmp(words[i][0], finding->cause) != 0) {
        i++;
    }
    return words[i][1];
}

const char *gpui_what_is_to_blame(const struct gpui_finding *finding) {
    static const char *const its_own[] = {"more-work",     "unsplit-work",  "exchange",
                                          "pageable-copy", "mapped-memory", "managed-memory"};
    for (size_t i = 0; i < GPUI_COUNT_OF(its_own); i++) {
        if (strcmp(finding->cause, its_own[i]) == 0) {
            return "the program itself";
        }
    }
    bool placed =
        strcmp(finding->cause, "no-peer-access") == 0 || strcmp(finding->cause, "remote-numa") == 0;
    return placed ? "where and how it runs" : "no process to name";
}

static char *copy(const char *text) {
    return text ? gpui_format("%s", text) : NULL;
}

struct gpui_explanation gpui_explain(const struct gpui_finding *finding) {
    return (struct gpui_explanation){finding->cause, copy(finding->evidence), copy(finding->advice),
                                     copy(finding->action)};
}

void gpui_explanation_free(struct gpui_explanation *explanation) {
    free(explanation->evidence);
    free(explanation->advice);
    free(explanation->action);
}

char *gpui_advice_now(const struct gpui_explanation *explanation) {
    char *text = copy(explanation->advice);
    if (explanation->action) {
        gpui_say(&text, "%s", explanation->action);
    }
    return text;
}

static gpui_explanations explain_notes(const gpui_notes *notes) {
    gpui_explanations all = {0};
    for (size_t i = 0; i < notes->count; i++) {
        const struct gpui_note *note = &notes->items[i];
        *GPUI_APPEND(all) =
            (struct gpui_explanation){note->cause, copy(note->evidence), copy(note->advice), NULL};
    }
    return all;
}

gpui_explanations gpui_report_notes(const struct gpui_report *report) {
    return explain_notes(&report->notes);
}

gpui_explanations gpui_comparison_notes(const struct gpui_comparison *comparison) {
    return explain_notes(&comparison->notes);
}

void gpui_explanations_free(gpui_explanations *explanations) {
    for (size_t i = 0; i < explanations->count; i++) {
        gpui_explanation_free(&explanations->items[i]);
    }
    free(explanations->items);
}
