#include "tools/analysis/ledger/contention/side_threads.h"

#include <math.h>

// A thread with less of such calls than this cannot make an episode.
#define MIN_HOLDING_NS (20 * GPUI_MS)

// A call that waited for another's copy returns within this long of that copy's end, or later.
#define CLOCK_SLACK_NS (20 * GPUI_US)

// With no GPU times, a copy's end is known only by when its thread woke.
#define WAKING_NS (100 * GPUI_US)

// In case the record of its copy is lost.
#define LONGEST_QUEUE_NS GPUI_SECOND

enum {
    CORRELATION_SLOTS = 1 << 12, // more than a checkpoint has copies under way
};

struct gpui_thread_span {
    struct gpui_interval when;
    struct gpui_host_process *thread;
    uint64_t correlation;
    uint64_t api;
    uint64_t stack;
    uint64_t stream;
    bool uploads;
    double own_share; // of a step's call or copy: what it would take in any case
};

static void start(struct gpui_side_threads *side, const struct gpui_open_window *window) {
    const struct gpui_profile *profile = window->rows->profile;
    side->is_started = true;
    for (size_t i = 0; i < profile->threads.count; i++) {
        const struct gpui_thread *thread = &profile->threads.items[i];
        if (thread->holding_ns > MIN_HOLDING_NS && !gpui_takes_steps(profile, thread->tid)) {
            GPUI_MAP_AT(side->threads, thread->tid, 0, 0)->process =
                gpui_process_of_thread(window->rows->process_table, thread->tid,
                                       gpui_text(&profile->process->names, thread->name));
        }
    }
    if (side->threads.count) {
        unsigned mask = GPUI_CALL_MASK | (window->rows->coarse ? 0 : 1U << GPUI_WORK_COPY);
        side->reader =
            gpui_call_reader_open(profile->process, mask, window->samples.window.start_ns);
        side->next = gpui_call_reader_next(&side->reader);
        side->copy_calls = gpui_allocate(CORRELATION_SLOTS, sizeof *side->copy_calls);
    }
}

static struct gpui_thread_span span_of(const struct gpui_side_thread *thread, enum gpui_op op,
                                       const struct gpui_call *call) {
    return (struct gpui_thread_span){.when = gpui_interval_of(call->span),
                                     .thread = thread ? thread->process : NULL,
                                     .correlation = call->correlation,
                                     .api = call->api,
                                     .stack = call->stack,
                                     .stream = call->stream,
                                     .uploads = gpui_call_uploads(op, call)};
}

static void add_driver_call(struct gpui_side_threads *side, const struct gpui_profile *profile,
                            enum gpui_op op, const struct gpui_call *call) {
    const struct gpui_side_thread *thread = GPUI_MAP_FIND(side->threads, call->tid, 0, 0);
    struct gpui_thread_span span = span_of(thread, op, call);
    if (!thread) {
        double fastest_ns = gpui_op_kind(op) == GPUI_CALL_ALLOC
                                ? (double)gpui_fastest_call_ns(&profile->fastest, call)
                                : INFINITY;
        span.own_share = fmin(1, gpui_ratio(fastest_ns, (double)call->span.duration_ns));
        *GPUI_APPEND(side->allocations.list) = span;
    } else if (call->span.duration_ns >= GPUI_STALLED_CALL_NS) {
        *GPUI_APPEND(side->locking.list) = span;
    }
}

static void add_timed_call(struct gpui_side_threads *side, const struct gpui_profile *profile,
                           enum gpui_op op, const struct gpui_call *call) {
    const struct gpui_side_thread *thread = GPUI_MAP_FIND(side->threads, call->tid, 0, 0);
    struct gpui_thread_span span = span_of(thread, op, call);
    if (thread && (gpui_call_downloads(op, call) || span.uploads)) {
        side->copy_calls[call->correlation % CORRELATION_SLOTS] = span;
    }
    if (!thread && gpui_call_blocked(op, call) && gpui_takes_steps(profile, call->tid)) {
        *GPUI_APPEND(side->blocked.list) = span;
    }
    if (!thread && span.uploads && gpui_takes_steps(profile, call->tid)) {
        span.when.end_ns = span.when.start_ns + LONGEST_QUEUE_NS;
        *GPUI_APPEND(side->queued.list) = span;
    }
}

// A thread that waits only for copies was copying until then.
static void add_side_wait(struct gpui_side_threads *side, const struct gpui_backlog *backlog,
                          struct gpui_thread_span span) {
    enum gpui_direction direction = gpui_backlog_direction(backlog);
    double bytes = (double)backlog->bytes[direction];
    // It may first have waited for the steps' kernels, on their stream.
    span.when.start_ns = gpui_max(span.when.start_ns,
                                  gpui_between(gpui_longest_copying_ns(backlog), span.when.end_ns));
    span.uploads = direction == GPUI_UPLOAD;
    if (span.uploads) {
        side->upload_rate = gpui_ratio(bytes, gpui_length_ns(span.when));
    }
    *GPUI_APPEND((span.uploads ? &side->uploads : &side->downloads)->list) = span;
}

// Only what the steps' own work does not explain can be lost.
static void add_step_wait(struct gpui_side_threads *side, const struct gpui_profile *profile,
                          const struct gpui_backlog *backlog, struct gpui_thread_span span) {
    if (gpui_is_all_copies(backlog) && gpui_backlog_direction(backlog) == GPUI_UPLOAD) {
        double own_ns = gpui_ratio((double)backlog->bytes[GPUI_UPLOAD], side->upload_rate);
        span.when.end_ns -= (uint64_t)fmin(own_ns, gpui_length_ns(span.when));
        *GPUI_APPEND(side->queued.list) = span;
        return;
    }
    struct gpui_fastest_time fastest = gpui_fastest_backlog(&profile->fastest, backlog);
    if (fastest.count && (double)fastest.time_ns < gpui_length_ns(span.when)) {
        span.own_share = (double)fastest.time_ns / gpui_length_ns(span.when);
        *GPUI_APPEND(side->blocked.list) = span;
    }
}

static void add_untimed_call(struct gpui_side_threads *side, const struct gpui_profile *profile,
                             enum gpui_op op, const struct gpui_call *call) {
    struct gpui_side_thread *thread = GPUI_MAP_FIND(side->threads, call->tid, 0, 0);
    if (!thread && !gpui_takes_steps(profile, call->tid)) {
        return;
    }
    struct gpui_side_thread *caller = thread ? thread : &side->steps;
    const struct gpui_backlog *backlog = &caller->backlog;
    gpui_backlog_add(&caller->backlog, op, call);
    if (!side->reader.stand_in && (gpui_call_uploads(op, call) || gpui_call_downloads(op, call))) {
        caller->copy = *call;
    }
    if (!backlog->awaited || !backlog->since_ns) {
        return;
    }
    struct gpui_thread_span span = span_of(thread, op, &caller->copy);
    span.when = (struct gpui_interval){backlog->since_ns, backlog->awaited_until_ns};
    if (!thread) {
        add_step_wait(side, profile, backlog, span);
    } else if (gpui_is_all_copies(backlog)) {
        add_side_wait(side, backlog, span);
    }
}

static void add_call(struct gpui_side_threads *side, const struct gpui_rows *rows,
                     const struct gpui_call *call) {
    enum gpui_op op = gpui_read_op(&side->reader, call);
    if (!side->reader.stand_in && gpui_call_takes_driver(op)) {
        add_driver_call(side, rows->profile, op, call);
    }
    if (rows->coarse) {
        add_untimed_call(side, rows->profile, op, call);
    } else if (!side->reader.stand_in && !gpui_call_takes_driver(op)) {
        add_timed_call(side, rows->profile, op, call);
    }
}

static void add_copy(struct gpui_side_threads *side, const struct gpui_work *work) {
    struct gpui_thread_span span = side->copy_calls[work->correlation % CORRELATION_SLOTS];
    span.when = gpui_interval_of(work->span);
    bool is_download = gpui_direction_of(work) == GPUI_DOWNLOAD;
    bool is_side = span.thread && span.correlation == work->correlation;
    for (size_t i = side->queued.list.count; !is_download && i-- > 0;) {
        struct gpui_thread_span *queued = &side->queued.list.items[i];
        if (queued->correlation == work->correlation) {
            queued->when.end_ns = gpui_max(queued->when.start_ns, span.when.start_ns);
            break;
        }
    }
    if (is_side) {
        *GPUI_APPEND((is_download ? &side->downloads : &side->uploads)->list) = span;
    }
    if (!(is_side && is_download) && gpui_fills_link(work)) {
        span.own_share = is_download ? 0.5 : 1; // two the same way share the link evenly
        *GPUI_APPEND(side->copies.list) = span;
    }
}

static void drop_before(struct gpui_thread_spans *spans, uint64_t time_ns) {
    size_t kept = 0;
    for (size_t i = 0; i < spans->list.count; i++) {
        spans->list.items[kept] = spans->list.items[i];
        kept += spans->list.items[i].when.end_ns > time_ns;
    }
    spans->list.count = kept;
    spans->first = 0;
}

void gpui_side_threads_open_window(struct gpui_side_threads *side,
                                   struct gpui_open_window *window) {
    struct gpui_interval when = window->samples.window;
    if (!side->is_started) {
        start(side, window);
    }
    drop_before(&side->locking, when.start_ns);
    drop_before(&side->downloads, when.start_ns);
    drop_before(&side->uploads, when.start_ns);
    drop_before(&side->queued, when.start_ns);
    drop_before(&side->blocked, when.start_ns);
    drop_before(&side->allocations, when.start_ns);
    drop_before(&side->copies, when.start_ns);
    for (; side->next && side->next->fields.span.start_ns < when.end_ns;
         side->next = gpui_call_reader_next(&side->reader)) {
        if (side->next->kind == GPUI_WORK_COPY) {
            add_copy(side, &side->next->fields.work);
        } else {
            add_call(side, window->rows, &side->next->fields.call);
        }
    }
}

// The next that may reach into the stretch, which starts no sooner than the one before; else NULL.
static const struct gpui_thread_span *next_in(struct gpui_thread_spans *spans,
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

// No kernel runs, and a thread of the step waits: for this copy, or for one of its own beside it.
static void add_copying(struct gpui_side_threads *side, struct gpui_open_window *window,
                        struct gpui_interval inside) {
    uint64_t slack_ns = window->rows->coarse ? WAKING_NS : CLOCK_SLACK_NS;
    size_t at = 0;
    for (const struct gpui_thread_span *copy; (copy = next_in(&side->downloads, inside, &at));) {
        struct gpui_interval both = {gpui_max(inside.start_ns, copy->when.start_ns),
                                     gpui_min(inside.end_ns, copy->when.end_ns)};
        double own_ns = own_time_ns(&side->copies, both);
        double blocked_ns = 0;
        size_t next = 0;
        for (const struct gpui_thread_span *call;
             both.end_ns > both.start_ns && (call = next_in(&side->blocked, both, &next));) {
            if (own_ns > 0 || call->when.end_ns + slack_ns >= copy->when.end_ns) {
                double most_ns = (1 - call->own_share) * gpui_length_ns(call->when);
                blocked_ns =
                    fmax(blocked_ns, fmin(most_ns, (double)gpui_common_ns(call->when, both)));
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
            if (own->stream != copy->stream) {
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

void gpui_side_threads_free(struct gpui_side_threads *side) {
    GPUI_MAP_FREE(side->threads);
    if (side->reader.cursor) {
        gpui_call_reader_close(&side->reader);
    }
    free(side->copy_calls);
    free(side->locking.list.items);
    free(side->downloads.list.items);
    free(side->uploads.list.items);
    free(side->queued.list.items);
    free(side->blocked.list.items);
    free(side->allocations.list.items);
    free(side->copies.list.items);
}
