// Intervals of time.
#ifndef GPUI_ANALYSIS_SCAN_INTERVAL_H
#define GPUI_ANALYSIS_SCAN_INTERVAL_H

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

// For sorting intervals, or what begins with one.
static inline int gpui_order_starts(const void *a, const void *b) {
    return GPUI_ORDER(((const struct gpui_interval *)a)->start_ns,
                      ((const struct gpui_interval *)b)->start_ns);
}

#endif
