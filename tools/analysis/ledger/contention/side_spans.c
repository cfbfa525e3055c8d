#include "tools/analysis/ledger/contention/side_spans.h"

#include <math.h>

// A thread with less of such calls than this cannot make an episode.
#define MIN_HOLDING_NS (20 * GPUI_MS)

// In case the record of its copy is lost.
#define LONGEST_QUEUE_NS GPUI_SECOND

enum {
    CORRELATION_SLOTS = 1 << 12, // more than a checkpoint has copies under way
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
                                     .device = call->device,
                                     .uploads = gpui_call_uploads(op, call),
                                     .spare_ns = INFINITY};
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

// What the backlog's copies take by themselves.
static double copying_ns(const struct gpui_side_threads *side, const struct gpui_backlog *backlog) {
    enum gpui_direction direction = gpui_backlog_direction(backlog);
    double longest_ns = (double)gpui_longest_copying_ns(backlog);
    double rate = side->best_rate[direction];
    return rate > 0 ? fmin(longest_ns, (double)backlog->bytes[direction] / rate) : longest_ns;
}

// A thread that waits only for copies was copying until then. They may first have waited for the
// steps' work.
static void add_side_wait(struct gpui_side_threads *side, const struct gpui_backlog *backlog,
                          struct gpui_thread_span span) {
    enum gpui_direction direction = gpui_backlog_direction(backlog);
    side->best_rate[direction] =
        fmax(side->best_rate[direction],
             gpui_ratio((double)backlog->bytes[direction], gpui_length_ns(span.when)));
    span.when.start_ns =
        span.when.end_ns - (uint64_t)fmin(copying_ns(side, backlog), gpui_length_ns(span.when));
    span.uploads = direction == GPUI_UPLOAD;
    *GPUI_APPEND((span.uploads ? &side->uploads : &side->downloads)->list) = span;
}

// Only what the steps' own work does not explain can be lost.
static void add_step_wait(struct gpui_side_threads *side, const struct gpui_profile *profile,
                          struct gpui_thread_span span) {
    const struct gpui_backlog *backlog = &side->steps.backlog;
    if (gpui_is_all_copies(backlog) && gpui_backlog_direction(backlog) == GPUI_UPLOAD) {
        double own_ns = side->steps.copy.source == GPUI_MEMORY_PAGEABLE
                            ? (double)gpui_longest_copying_ns(backlog)
                            : copying_ns(side, backlog);
        span.when.end_ns -= (uint64_t)fmin(own_ns, gpui_length_ns(span.when));
        *GPUI_APPEND(side->queued.list) = span;
        return;
    }
    struct gpui_fastest_time fastest = gpui_fastest_backlog(&profile->fastest, backlog);
    span.spare_ns = gpui_length_ns(span.when) - (double)fastest.time_ns;
    if (fastest.count && span.spare_ns > 0) {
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
    if (!side->reader.stand_in && (gpui_call_submits(op, call) || call->stream)) {
        caller->stream = call->stream;
    }
    // After a wait that returned at once, nobody can tell when the work had ended.
    if (!backlog->awaited || !backlog->since_ns || call->span.duration_ns < GPUI_STALLED_CALL_NS) {
        return;
    }
    struct gpui_thread_span span = span_of(thread, op, &caller->copy);
    span.when = (struct gpui_interval){backlog->since_ns, backlog->awaited_until_ns};
    span.stream = caller->stream;
    span.device = call->device;
    if (!thread) {
        add_step_wait(side, profile, span);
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
