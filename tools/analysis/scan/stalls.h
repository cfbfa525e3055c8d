// Running totals of the time in which a process submitted nothing, and may have waited for the GPU.
#ifndef GPUI_ANALYSIS_SCAN_STALLS_H
#define GPUI_ANALYSIS_SCAN_STALLS_H

#include "tools/analysis/scan/calls.h"

struct gpui_stall_total {
    uint64_t total_ns;
    uint64_t end_ns; // of the latest
};

struct gpui_stalls {
    struct gpui_stall_total waits;  // inside calls
    struct gpui_stall_total pauses; // between calls, as on a lock that another thread releases
};

static inline uint64_t gpui_stalled_ns(const struct gpui_stalls *stalls) {
    return stalls->pauses.total_ns + stalls->waits.total_ns;
}

// All zeros is the start.
struct gpui_stall_counter {
    struct gpui_stalls stalls;
    uint64_t busy_until_ns; // by the calls that did not wait
    struct gpui_span wait;  // the one that ends last, until it is counted
};

// Calls come in order of their start. While another thread goes on calling, a wait holds nothing
// up.
GPUI_ALWAYS_INLINE void gpui_count_stalls(struct gpui_stall_counter *counter, enum gpui_op op,
                                          const struct gpui_call *call) {
    struct gpui_stalls *stalls = &counter->stalls;
    uint64_t woke_ns = gpui_span_end(counter->wait);
    if (woke_ns && woke_ns <= call->span.start_ns) {
        stalls->waits.total_ns +=
            gpui_between(gpui_max(counter->wait.start_ns, counter->busy_until_ns), woke_ns);
        stalls->waits.end_ns = woke_ns;
        counter->busy_until_ns = gpui_max(counter->busy_until_ns, woke_ns);
        counter->wait = (struct gpui_span){0};
    }
    if (counter->busy_until_ns &&
        call->span.start_ns >= counter->busy_until_ns + GPUI_STALLED_CALL_NS) {
        stalls->pauses.total_ns += call->span.start_ns - counter->busy_until_ns;
        stalls->pauses.end_ns = call->span.start_ns;
    }
    bool waits = gpui_call_waits(op, call) || call->span.duration_ns >= GPUI_STALLED_CALL_NS;
    if (waits && gpui_span_end(call->span) > gpui_span_end(counter->wait)) {
        counter->wait = call->span;
    }
    counter->busy_until_ns =
        gpui_max(counter->busy_until_ns, waits ? call->span.start_ns : gpui_span_end(call->span));
}

#endif
