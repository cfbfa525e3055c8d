// Shares a trace's samples out over windows of time.
#ifndef GPUI_ANALYSIS_HOST_SLICES_H
#define GPUI_ANALYSIS_HOST_SLICES_H

#include "tools/trace/cursor.h"

struct gpui_interval {
    uint64_t start_ns;
    uint64_t end_ns;
};

static inline double gpui_length_ns(struct gpui_interval interval) {
    return (double)gpui_between(interval.start_ns, interval.end_ns);
}

static inline struct gpui_interval gpui_interval_of(struct gpui_span span) {
    return (struct gpui_interval){span.start_ns, gpui_span_end(span)};
}

static inline uint64_t gpui_common_ns(struct gpui_interval a, struct gpui_interval b) {
    return gpui_between(gpui_max(a.start_ns, b.start_ns), gpui_min(a.end_ns, b.end_ns));
}

// A sample, and how much of it lies in the window.
struct gpui_slice {
    enum gpui_kind kind;
    union gpui_fields fields;
    double inside_ns;
    double share;
};

struct gpui_slices {
    struct gpui_cursor *cursor;
    const struct gpui_event *next;
    GPUI_ARRAY(struct gpui_slice) window;
};

struct gpui_slices gpui_slices_open(struct gpui_process *process, unsigned mask, uint64_t from_ns);

// Fills slices->window. Windows are asked for in order, and do not overlap.
void gpui_slices_read(struct gpui_slices *slices, struct gpui_interval window);

void gpui_slices_close(struct gpui_slices *slices);

#endif
