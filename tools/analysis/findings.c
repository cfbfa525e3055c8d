#include "tools/analysis/findings.h"

#include <math.h>

// Samples place a thread on a core only roughly, so a smaller share may be a passer-by's.
#define MIN_CULPRIT_SHARE 0.03

void gpui_finding_blame(struct gpui_finding *finding, const struct gpui_process *process,
                        double share, bool suspected) {
    if (share <= 0) {
        return;
    }
    for (size_t i = 0; i < finding->culprits.count; i++) {
        if (finding->culprits.items[i].process == process) {
            finding->culprits.items[i].share += share;
            finding->culprits.items[i].suspected &= suspected;
            return;
        }
    }
    *GPUI_APPEND(finding->culprits) = (struct gpui_culprit){process, share, suspected};
}

static int by_share_falling(const void *left, const void *right) {
    return GPUI_ORDER(((const struct gpui_culprit *)right)->share,
                      ((const struct gpui_culprit *)left)->share);
}

void gpui_finding_rank_culprits(struct gpui_finding *finding) {
    GPUI_SORT(finding->culprits, by_share_falling);
    // Among very many equal neighbours each is small, and none is a passer-by.
    double least = fmin(MIN_CULPRIT_SHARE, gpui_ratio(0.5, (double)finding->culprits.count));
    while (finding->culprits.count &&
           finding->culprits.items[finding->culprits.count - 1].share < least) {
        finding->culprits.count--;
    }
}

char *gpui_finding_name_culprits(const struct gpui_finding *finding) {
    if (!finding->culprits.count) {
        return gpui_format("another process");
    }
    uint32_t pid = finding->culprits.items[0].process->header.pid;
    return finding->culprits.count == 1
               ? gpui_format("pid %u", pid)
               : gpui_format("pid %u and %zu more", pid, finding->culprits.count - 1);
}

void gpui_finding_free(struct gpui_finding *finding) {
    free(finding->culprits.items);
    free(finding->evidence);
    free(finding->advice);
}

void gpui_findings_free(gpui_findings *findings) {
    for (size_t i = 0; i < findings->count; i++) {
        gpui_finding_free(&findings->items[i]);
    }
    free(findings->items);
}

void gpui_add_note(gpui_notes *notes, const char *cause, const char *advice, const char *format,
                   ...) {
    va_list arguments;
    va_start(arguments, format);
    *GPUI_APPEND(*notes) = (struct gpui_note){cause, gpui_format_list(format, arguments), advice};
    va_end(arguments);
}

void gpui_notes_free(gpui_notes *notes) {
    for (size_t i = 0; i < notes->count; i++) {
        free(notes->items[i].evidence);
    }
    free(notes->items);
}
