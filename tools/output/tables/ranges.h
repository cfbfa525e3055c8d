// The times of a process's NVTX ranges, and the range that each call with a stack was in.
#ifndef GPUI_OUTPUT_TABLES_RANGES_H
#define GPUI_OUTPUT_TABLES_RANGES_H

#include "tools/analysis/scan/range_kinds.h"
#include "tools/analysis/scan/table.h"

// The calls from one place that were in ranges of one kind.
struct gpui_calls_in_range {
    uint64_t stack_key; // as in the profile's table of stacks
    const struct gpui_range_kind *kind;
    uint64_t calls;
    uint64_t total_ns;
};

struct gpui_ranges {
    struct gpui_range_kinds kinds;
    struct gpui_table times; // by the place of the kind
    GPUI_ARRAY(struct gpui_calls_in_range) calls;
};

// Reads nothing of a trace that has no ranges.
struct gpui_ranges gpui_time_ranges(struct gpui_process *process);

void gpui_ranges_free(struct gpui_ranges *ranges);

static inline const struct gpui_range_kind *gpui_range_in_row(const struct gpui_ranges *ranges,
                                                              const struct gpui_row *row) {
    return &ranges->kinds.list.items[row->key];
}

#endif
