#include "tools/analysis/named_period.h"

#include <string.h>

#include "tools/analysis/sequence.h"

static const struct gpui_row *kernel_named(const struct gpui_summary *summary, const char *name) {
    const struct gpui_row *found = NULL;
    size_t length = strlen(name);
    for (size_t i = 0; i < summary->kernels.rows.count; i++) {
        const struct gpui_row *row = &summary->kernels.rows.items[i];
        if (row->calls < 2 || row->key == GPUI_GRAPH_KEY) {
            continue;
        }
        char *title = gpui_kernel_title(summary->process, row->key);
        bool whole = (strncmp(title, name, length) == 0 && strchr("(", title[length])) ||
                     strcmp(gpui_text(&summary->process->names, row->key), name) == 0;
        bool part = strstr(title, name) != NULL;
        free(title);
        if (whole) {
            return row;
        }
        found = part && (!found || row->calls < found->calls) ? row : found;
    }
    return found;
}

struct gpui_period gpui_period_of_kernel(const struct gpui_summary *summary, const char *name) {
    const struct gpui_row *row = kernel_named(summary, name);
    struct gpui_period period = {0};
    if (row) {
        // `waits` stays false, which times the steps rightly whether they wait or not.
        period.marker.signature =
            gpui_launch_signature(gpui_text(&summary->process->names, row->key));
    }
    return period;
}
