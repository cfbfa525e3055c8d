// A trace's history of the events that were overwritten, with those that it still has added.
#ifndef GPUI_TRACE_WHOLE_HISTORY_H
#define GPUI_TRACE_WHOLE_HISTORY_H

#include "common/format/history.h"
#include "tools/trace/process.h"

enum {
    GPUI_MAX_DESCENDANTS = 256
};

struct gpui_whole_history {
    struct gpui_history history;
    uint64_t end_ns; // until when it lacks no event
    // From its newest events only:
    uint64_t devices; // a bit for each that it launched on
    uint64_t descendants[GPUI_MAX_DESCENDANTS];
    size_t descendant_count;
};

// Read once, and kept by the process, so a later narrowing takes nothing from it. Not for workers.
const struct gpui_whole_history *gpui_whole_history(struct gpui_process *process);

bool gpui_had_descendant(const struct gpui_whole_history *whole, uint64_t pid);

#endif
