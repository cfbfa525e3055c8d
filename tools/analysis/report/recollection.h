// What a trace tells of its whole run, read once: every slow stretch on its host asks for it.
#ifndef GPUI_ANALYSIS_REPORT_RECOLLECTION_H
#define GPUI_ANALYSIS_REPORT_RECOLLECTION_H

#include "common/format/history.h"
#include "tools/trace/process.h"

enum {
    GPUI_RECALLED_DESCENDANTS = 256
};

struct gpui_recollection {
    struct gpui_history
        history;      // what it kept of the events that gave way, with all the others added
    uint64_t devices; // these two are known from its newest events only; a bit for each that it
                      // launched on
    uint64_t descendants[GPUI_RECALLED_DESCENDANTS];
    size_t descendant_count;
};

// The process keeps it.
const struct gpui_recollection *gpui_recollect(struct gpui_process *process);

bool gpui_is_recalled_descendant(const struct gpui_recollection *recollection, uint64_t pid);

#endif
