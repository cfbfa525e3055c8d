#include "tools/analysis/scan/fastest.h"

enum {
    MAX_BACKLOGS = 1 << 18, // bounds memory on work that never repeats
    SLOW_PERCENT = 180,     // beside one rival, all runs of a kernel are closer than this
    ANY_SIZE = 64,          // past the size classes
    MEBIBYTE = 1 << 20      // copies are compared by their time for this many bytes
};

const struct gpui_fastest_time gpui_no_fastest_time;

// Smaller for larger sizes.
static uint64_t size_class(uint64_t bytes) {
    return (uint64_t)__builtin_clzll(bytes | 1);
}

static uint64_t route_of(const struct gpui_work *copy) {
    return copy->device << 16 | copy->source << 8 | copy->destination;
}

static inline void add_time(struct gpui_fastest_time *least, uint64_t time_ns) {
    if (time_ns * SLOW_PERCENT < least->time_ns * 100) {
        least->slow_count = least->count;
    }
    least->slow_count += least->count && time_ns * 100 > least->time_ns * SLOW_PERCENT;
    least->time_ns = least->count++ ? gpui_min(least->time_ns, time_ns) : time_ns;
}

static void add(struct gpui_fastest *fastest, enum gpui_kind kind, uint64_t what, uint64_t size,
                uint64_t time_ns) {
    add_time(GPUI_MAP_AT(fastest->times, kind, what, size), time_ns);
}

void gpui_fastest_add_kernel(struct gpui_fastest *fastest, const struct gpui_work *work) {
    add_time(GPUI_MAP_AT(fastest->kernels, work->name, work->threads, 0), work->span.duration_ns);
}

void gpui_fastest_add_work(struct gpui_fastest *fastest, enum gpui_kind kind,
                           const struct gpui_work *work, uint64_t graph) {
    uint64_t time_ns = work->span.duration_ns;
    if (kind == GPUI_WORK_GRAPH) {
        add(fastest, kind, graph, 0, time_ns);
    } else if (gpui_fills_link(work)) {
        add(fastest, GPUI_WORK_COPY, route_of(work), size_class(work->bytes),
            time_ns * MEBIBYTE / work->bytes);
    }
}

void gpui_fastest_add_call(struct gpui_fastest *fastest, const struct gpui_call *call) {
    add(fastest, GPUI_CALL_ALLOC, call->api, size_class(call->bytes), call->span.duration_ns);
    add(fastest, GPUI_CALL_ALLOC, call->api, ANY_SIZE, call->span.duration_ns);
}

void gpui_fastest_add_backlog(struct gpui_fastest *fastest, const struct gpui_backlog *backlog) {
    if (backlog->awaited && backlog->since_ns &&
        fastest->times.count + fastest->kernels.count < MAX_BACKLOGS) {
        add(fastest, GPUI_CALL_SYNC, backlog->signature, 0, gpui_backlog_ns(backlog));
    }
}

double gpui_fastest_copy_ns(const struct gpui_fastest *fastest, const struct gpui_work *work) {
    return (double)gpui_find_fastest(fastest, GPUI_WORK_COPY, route_of(work),
                                     size_class(work->bytes))
               ->time_ns *
           (double)work->bytes / MEBIBYTE;
}

uint64_t gpui_fastest_call_ns(const struct gpui_fastest *fastest, const struct gpui_call *call) {
    enum {
        LARGER_CLASSES = 10 // a thousand times the size
    };
    uint64_t own = size_class(call->bytes);
    uint64_t least_ns = gpui_find_fastest(fastest, GPUI_CALL_ALLOC, call->api, own)->time_ns;
    for (uint64_t size = gpui_between(LARGER_CLASSES, own); size < own; size++) {
        struct gpui_fastest_time larger =
            *gpui_find_fastest(fastest, GPUI_CALL_ALLOC, call->api, size);
        least_ns = larger.count ? gpui_min(least_ns, larger.time_ns) : least_ns;
    }
    return least_ns;
}

uint64_t gpui_fastest_of_api_ns(const struct gpui_fastest *fastest, const struct gpui_call *call) {
    return gpui_find_fastest(fastest, GPUI_CALL_ALLOC, call->api, ANY_SIZE)->time_ns;
}

struct gpui_fastest_time gpui_fastest_backlog(const struct gpui_fastest *fastest,
                                              const struct gpui_backlog *backlog) {
    return *gpui_find_fastest(fastest, GPUI_CALL_SYNC, backlog->signature, 0);
}
