#include "tools/analysis/ledger/contention/side_threads.h"

#include <math.h>

// A call that waited for another's copy returns within this long of that copy's end, or later.
#define CLOCK_SLACK_NS (20 * GPUI_US)

// With no GPU times, a copy's end is known only by when its thread woke.
#define WAKING_NS (100 * GPUI_US)

// The next that may reach into the stretch, which starts no sooner than the one before; else NULL.
static struct gpui_thread_span *next_in(struct gpui_thread_spans *spans,
                                        struct gpui_interval stretch, size_t *at) {
    while (spans->first < spans->list.count &&
           spans->list.items[spans->first].when.end_ns <= stretch.start_ns) {
        spans->first++;
    }
    *at = gpui_max(*at, spans->first);
    return *at < spans->list.count && spans->list.items[*at].when.start_ns < stretch.end_ns
               ? &spans->list.items[(*at)++]
               : NULL;
}

static double own_time_ns(struct gpui_thread_spans *spans, struct gpui_interval stretch) {
    double sum_ns = 0;
    size_t at = 0;
    for (const struct gpui_thread_span *span; (span = next_in(spans, stretch, &at));) {
        sum_ns += span->own_share * (double)gpui_common_ns(span->when, stretch);
    }
    return sum_ns;
}

static double charge(struct gpui_open_window *window, enum gpui_resource resource,
                     const struct gpui_thread_span *span, double lost_ns) {
    struct gpui_side_call *call = &window->rows->side_calls[resource == GPUI_THREAD_DRIVER];
    // Not every call has its stack taken.
    if (lost_ns > 0 &&
        (span->stack ? lost_ns > call->lost_ns || !call->stack : call->lost_ns <= 0)) {
        *call =
            (struct gpui_side_call){span->thread, span->api, span->stack, lost_ns, span->uploads};
    }
    gpui_charge(&window->uses, span->thread, resource, lost_ns, 0);
    return fmax(0, lost_ns);
}

// With no GPU times, a wait is known to be for a download only if they are on one stream.
static bool has_waited_for(const struct gpui_thread_span *call, const struct gpui_thread_span *copy,
                           bool coarse) {
    bool follows = !coarse || (call->device == copy->device && call->stream == copy->stream);
    return follows &&
           call->when.end_ns + (coarse ? WAKING_NS : CLOCK_SLACK_NS) >= copy->when.end_ns;
}

// No kernel runs, and a thread of the step waits: for this copy, or for one of its own beside it.
static void add_copying(struct gpui_side_threads *side, struct gpui_open_window *window,
                        struct gpui_interval inside) {
    size_t at = 0;
    for (const struct gpui_thread_span *copy; (copy = next_in(&side->downloads, inside, &at));) {
        struct gpui_interval both = {gpui_max(inside.start_ns, copy->when.start_ns),
                                     gpui_min(inside.end_ns, copy->when.end_ns)};
        double own_ns = own_time_ns(&side->copies, both);
        double blocked_ns = 0;
        size_t next = 0;
        for (struct gpui_thread_span *call;
             both.end_ns > both.start_ns && (call = next_in(&side->blocked, both, &next));) {
            if (own_ns > 0 || has_waited_for(call, copy, window->rows->coarse)) {
                double common_ns = (double)gpui_common_ns(call->when, both);
                blocked_ns = fmax(blocked_ns, gpui_take(&call->spare_ns, common_ns));
            }
        }
        window->sums.side_threads.link_ns +=
            charge(window, GPUI_THREAD_LINK, copy, blocked_ns - own_ns);
        inside.start_ns = gpui_max(inside.start_ns, both.end_ns);
    }
}

// A prefetcher's upload is the job's own work, until a step's upload must queue behind it.
static void add_uploading(struct gpui_side_threads *side, struct gpui_open_window *window,
                          struct gpui_interval inside) {
    size_t at = 0;
    for (const struct gpui_thread_span *copy; (copy = next_in(&side->uploads, inside, &at));) {
        struct gpui_interval both = {gpui_max(inside.start_ns, copy->when.start_ns),
                                     gpui_min(inside.end_ns, copy->when.end_ns)};
        double queued_ns = 0;
        size_t next = 0;
        for (const struct gpui_thread_span *own;
             both.end_ns > both.start_ns && (own = next_in(&side->queued, both, &next));) {
            if (own->device == copy->device && own->stream != copy->stream) {
                queued_ns = fmax(queued_ns, (double)gpui_common_ns(own->when, both));
            }
        }
        window->sums.side_threads.link_ns += charge(window, GPUI_THREAD_LINK, copy, queued_ns);
        inside.start_ns = gpui_max(inside.start_ns, both.end_ns);
    }
}

// The GPU has nothing, and a thread of the step is inside calls for longer than they take.
static void add_stall(struct gpui_side_threads *side, struct gpui_open_window *window,
                      const struct gpui_segment *segment, struct gpui_interval inside) {
    double left_ns = gpui_length_ns(inside) * (double)segment->in_call_ns /
                         (double)(segment->end_ns - segment->start_ns) -
                     own_time_ns(&side->allocations, inside);
    size_t at = 0;
    for (const struct gpui_thread_span *call; (call = next_in(&side->locking, inside, &at));) {
        window->sums.side_threads.driver_ns +=
            charge(window, GPUI_THREAD_DRIVER, call,
                   gpui_take(&left_ns, (double)gpui_common_ns(call->when, inside)));
    }
}

void gpui_side_threads_add(struct gpui_side_threads *side, struct gpui_open_window *window,
                           const struct gpui_segment *segment, struct gpui_interval inside) {
    // A large copy is staged inside its call.
    bool stages = segment->submitting && gpui_fills_link(&segment->work);
    if (segment->kind == GPUI_SEGMENT_COPY || segment->kind == GPUI_SEGMENT_WAIT) {
        add_copying(side, window, inside);
        add_uploading(side, window, inside);
    } else if (segment->kind == GPUI_SEGMENT_HOST && segment->in_call_ns >= GPUI_STALLED_CALL_NS &&
               !stages && gpui_takes_steps(window->rows->profile, segment->tid)) {
        add_stall(side, window, segment, inside);
    }
}
