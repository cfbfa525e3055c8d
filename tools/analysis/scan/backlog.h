// With no GPU times: what a process has given the GPU since it last waited, and so is waiting for.
#ifndef GPUI_ANALYSIS_SCAN_BACKLOG_H
#define GPUI_ANALYSIS_SCAN_BACKLOG_H

#include "tools/analysis/scan/calls.h"
#include "tools/analysis/scan/copies.h"

struct gpui_backlog {
    uint64_t bytes[GPUI_DIRECTIONS]; // of the copies that fill the link
    uint64_t since_ns;               // its first submission
    uint64_t awaited_until_ns;       // the end of the latest call
    uint64_t signature;              // equal for the same work
    bool has_kernels;
    bool has_callback; // the latest call has the driver call back once the work is done
    bool awaited;      // by the latest call, which leaves none of it
};

// JAX waits for the GPU on a lock, which such a callback releases. Returns whether the pause before
// this call may be that, and then takes the work as done.
static inline bool gpui_backlog_ends_before(struct gpui_backlog *backlog,
                                            const struct gpui_call *call) {
    bool ends = backlog->has_callback && !backlog->awaited &&
                call->span.start_ns >= backlog->awaited_until_ns + GPUI_STALLED_CALL_NS;
    if (ends) {
        backlog->awaited = true;
        backlog->awaited_until_ns = call->span.start_ns;
    }
    return ends;
}

static inline void gpui_backlog_add(struct gpui_backlog *backlog, enum gpui_op op,
                                    const struct gpui_call *call) {
    if (backlog->awaited) {
        *backlog = (struct gpui_backlog){0};
    }
    if (gpui_call_submits(op, call)) {
        backlog->since_ns = backlog->since_ns ? backlog->since_ns : call->span.start_ns;
        // A sum, so that it does not matter how a summary's calls are divided.
        uint64_t what = op == GPUI_OP_GRAPH ? call->object : call->name;
        backlog->signature +=
            what * UINT64_C(0x9e3779b97f4a7c15) + call->bytes + gpui_threads_of(&call->shape);
    }
    if (gpui_call_submits(op, call) && gpui_op_kind(op) == GPUI_CALL_LAUNCH) {
        backlog->has_kernels = true;
    } else if (gpui_call_submits(op, call)) {
        struct gpui_work copy = {
            .bytes = call->bytes, .source = call->source, .destination = call->destination};
        backlog->bytes[gpui_direction_of(&copy)] += gpui_fills_link(&copy) ? copy.bytes : 0;
    }
    backlog->has_callback = op == GPUI_OP_HOST_FUNCTION;
    backlog->awaited = gpui_call_waits(op, call);
    backlog->awaited_until_ns = gpui_span_end(call->span);
}

static inline uint64_t gpui_backlog_ns(const struct gpui_backlog *backlog) {
    return gpui_between(backlog->since_ns, backlog->awaited_until_ns);
}

// The way in which most of it is copied, if any is.
static inline enum gpui_direction gpui_backlog_direction(const struct gpui_backlog *backlog) {
    if (backlog->bytes[GPUI_DOWNLOAD] > backlog->bytes[GPUI_UPLOAD]) {
        return GPUI_DOWNLOAD;
    }
    return backlog->bytes[GPUI_UPLOAD] ? GPUI_UPLOAD : GPUI_NO_CROSSING;
}

static inline bool gpui_is_all_copies(const struct gpui_backlog *backlog) {
    return !backlog->has_kernels && gpui_backlog_direction(backlog) != GPUI_NO_CROSSING;
}

// Even a crowded link moves this many bytes in a nanosecond.
static inline uint64_t gpui_longest_copying_ns(const struct gpui_backlog *backlog) {
    enum {
        LEAST_BYTES_PER_NS = 5
    };
    return backlog->bytes[gpui_backlog_direction(backlog)] / LEAST_BYTES_PER_NS;
}

// The most of a wait that its copies can have taken, so that a wait for kernels is not put down to
// a small copy beside them.
static inline uint64_t gpui_copying_within_ns(const struct gpui_backlog *backlog,
                                              uint64_t wait_ns) {
    return gpui_is_all_copies(backlog) ? wait_ns
                                       : gpui_min(wait_ns, gpui_longest_copying_ns(backlog));
}

#endif
