// Answers how much of a stretch of time another process spent in events of some sort.
#ifndef GPUI_ANALYSIS_RIVALRY_OVERLAP_H
#define GPUI_ANALYSIS_RIVALRY_OVERLAP_H

#include "tools/analysis/host/slices.h"

struct gpui_overlap {
    struct gpui_process *process;
    bool (*counts)(const struct gpui_overlap *overlap, const struct gpui_event *event);
    uint64_t detail; // for `counts`
    struct gpui_cursor *cursor;
    const struct gpui_event *next;
    struct gpui_interval busy; // the last unbroken stretch read
};

// Call it with the first three members set.
void gpui_overlap_open(struct gpui_overlap *overlap, unsigned mask, uint64_t from_ns);

// Stretches are asked for in order of their start.
double gpui_overlap_during(struct gpui_overlap *overlap, struct gpui_interval stretch);

void gpui_overlap_close(struct gpui_overlap *overlap);

#endif
