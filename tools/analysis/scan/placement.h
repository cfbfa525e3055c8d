// Where a process's submitting threads ran, and where its memory lay.
#ifndef GPUI_ANALYSIS_SCAN_PLACEMENT_H
#define GPUI_ANALYSIS_SCAN_PLACEMENT_H

#include "common/format/machine.h"

struct gpui_placement {
    double core_ns[GPUI_MAX_CORES];
    uint64_t allowed_nodes;                // text
    uint64_t all_bytes[GPUI_MAX_NODES];    // at the last look
    uint64_t pinned_bytes[GPUI_MAX_NODES]; // at the last that found any
    uint64_t seen_ns;
    uint64_t pinned_seen_ns;
};

void gpui_placement_add(struct gpui_placement *placement, const struct gpui_signal *signal);

// Each is 0 where nothing was seen.
double gpui_share_off_cores(const struct gpui_placement *placement, const cpu_set_t *cores);
double gpui_share_off_nodes(const uint64_t *bytes_by_node, uint64_t nodes);

#endif
