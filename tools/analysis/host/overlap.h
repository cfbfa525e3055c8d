// Answers how much of a stretch of time another process spent in events of some sort.
#ifndef GPUI_ANALYSIS_HOST_OVERLAP_H
#define GPUI_ANALYSIS_HOST_OVERLAP_H

#include "tools/analysis/host/process_table.h"
#include "tools/trace/extracts.h"

struct gpui_overlap {
    struct gpui_span_reader events;
    uint64_t next_start_ns;    // of those; 0 at first
    struct gpui_interval busy; // the last unbroken stretch read
};

// Runs the extractor on the job's traced neighbours, but for those that other workers are at.
void gpui_extract_from_neighbours(const struct gpui_process_table *process_table,
                                  gpui_extractor *extractor);

// Stretches are asked for in order of their start.
double gpui_overlap_during(struct gpui_overlap *overlap, struct gpui_interval stretch);

#endif
