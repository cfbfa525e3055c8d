// What transfers that a program may not know of took of its time.
#ifndef GPUI_ANALYSIS_LEDGER_EXPOSURE_H
#define GPUI_ANALYSIS_LEDGER_EXPOSURE_H

#include "tools/analysis/ledger/window.h"

void gpui_exposure_add(struct gpui_open_window *window, const struct gpui_segment *segment);

// All zeros is the start.
struct gpui_migration_reader {
    struct gpui_cursor *cursor;
    const struct gpui_event *next;
    uint64_t until_ns[GPUI_MIGRATION_TYPES]; // bursts of several GPUs or threads overlap
};

// Adds those that start before `until_ns` to the window's sums, and to those of the whole trace.
void gpui_migrations_read(struct gpui_migration_reader *reader, struct gpui_open_window *window,
                          uint64_t until_ns);

#endif
