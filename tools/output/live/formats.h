// The formats in which `top` gives a snapshot.
#ifndef GPUI_OUTPUT_LIVE_FORMATS_H
#define GPUI_OUTPUT_LIVE_FORMATS_H

#include <stdio.h>

#include "tools/output/live/live_snapshot.h"

// Where a table has to fit.
struct gpui_page {
    size_t columns;
    size_t rows;
    const char *line_end;
    const char *alert; // said under the heading; may be NULL
};

// These two print on stdout.
void gpui_text_snapshot(const struct gpui_live_snapshot *snapshot, struct gpui_page page);
void gpui_json_snapshot(const struct gpui_live_snapshot *snapshot, bool on_one_line);

// Prometheus's text format. A gpui_producer of a gpui_live_snapshot.
bool gpui_write_metrics(FILE *out, const void *snapshot);

#endif
