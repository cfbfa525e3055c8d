#include "tools/analysis/scan/join.h"

#include "tools/analysis/scan/join_table.h"
#include "tools/trace/decoders.h"
#include "tools/trace/word_index.h"
#include "tools/trace/workers.h"

enum {
    HELD_BY_EVENT = 1,
    HELD_BY_GATE = 2,
};

enum {
    // Spare cores go first to the join and to the timeline. This many decoders keep up with them.
    STAGES = 2,
    MAX_DECODERS = 4,
};

struct caller {
    struct gpui_span last_call;
    uint64_t idle_since_ns;
    uint64_t idle_in_call_ns;
};

struct entry {
    struct gpui_join_key key;
    struct gpui_submission call;
};

struct gpui_joiner {
    struct gpui_process *process;
    struct gpui_decoders *decoders;
    struct gpui_cursor *cursor;
    struct gpui_join_table submissions;
    GPUI_MAP(struct caller) callers;
    struct caller *latest; // of those, with its tid
    uint64_t latest_tid;
    GPUI_MAP(uint64_t) holds;
    size_t held_streams;
    uint64_t busy_until_ns;
    struct gpui_stall_counter stalls;
};

// A call is settled at the thread's next one, when all the work that started during it is known.
GPUI_ALWAYS_INLINE const struct caller *settle_caller(struct gpui_joiner *joiner,
                                                      const struct gpui_call *call) {
    if (!joiner->latest || joiner->latest_tid != call->tid) {
        joiner->latest = GPUI_MAP_AT(joiner->callers, call->tid, 0, 0);
        joiner->latest_tid = call->tid;
    }
    struct caller *caller = joiner->latest;
    if (caller->idle_since_ns != joiner->busy_until_ns) {
        caller->idle_since_ns = joiner->busy_until_ns;
        caller->idle_in_call_ns = 0;
    }
    caller->idle_in_call_ns +=
        gpui_between(gpui_max(caller->last_call.start_ns, joiner->busy_until_ns),
                     gpui_span_end(caller->last_call));
    caller->last_call = call->span;
    return caller;
}

// What a stream has been told to wait for since its last work.
static uint64_t *holds_of(struct gpui_joiner *joiner, const struct gpui_call *call) {
    uint64_t tid = call->stream == GPUI_STREAM_PER_THREAD ? call->tid : 0;
    return GPUI_MAP_AT(joiner->holds, call->stream, tid, 0);
}

static void add_hold(struct gpui_joiner *joiner, const struct gpui_call *call, uint64_t hold) {
    uint64_t *holds = holds_of(joiner, call);
    joiner->held_streams += !*holds;
    *holds |= hold;
}

static uint64_t take_holds(struct gpui_joiner *joiner, const struct gpui_call *call) {
    uint64_t *holds = holds_of(joiner, call);
    uint64_t taken = *holds;
    joiner->held_streams -= taken != 0;
    *holds = 0;
    return taken;
}

GPUI_ALWAYS_INLINE void add_call(struct gpui_joiner *joiner, enum gpui_op op,
                                 const struct gpui_call *call) {
    const struct caller *caller = settle_caller(joiner, call);
    gpui_count_stalls(&joiner->stalls, op, call);
    if (op == GPUI_OP_HOST_FUNCTION || op == GPUI_OP_STREAM_GATE || op == GPUI_OP_EVENT_WAIT) {
        add_hold(joiner, call, op == GPUI_OP_EVENT_WAIT ? HELD_BY_EVENT : HELD_BY_GATE);
    } else if (gpui_call_submits(op, call)) {
        uint64_t holds = joiner->held_streams ? take_holds(joiner, call) : 0;
        bool legacy = call->stream == GPUI_STREAM_LEGACY;
        struct entry *entry =
            gpui_join_table_add(&joiner->submissions, sizeof *entry, op, call->correlation);
        entry->call = (struct gpui_submission){
            .span = call->span,
            .stalls = joiner->stalls.stalls,
            .idle_since_ns = caller->idle_since_ns,
            .idle_in_call_ns = caller->idle_in_call_ns,
            .buffer = gpui_buffer_of(call),
            .object = call->object,
            .correlation = (uint32_t)call->correlation,
            .tid = (uint32_t)call->tid,
            .waits = gpui_call_waits(op, call),
            .on_legacy_stream = legacy,
            .follows_other_streams = legacy || (holds & HELD_BY_EVENT),
            .gated = holds & HELD_BY_GATE,
        };
    }
}

static size_t join_batch(void *source, void *items, size_t room) {
    struct gpui_joiner *joiner = source;
    struct gpui_joined_work *first = items;
    struct gpui_joined_work *joined = first;
    for (const struct gpui_event *event;
         joined < first + room && (event = gpui_cursor_next(joiner->cursor));) {
        const struct gpui_work *work = &event->fields.work;
        if (gpui_kind_in(event->kind, GPUI_CALL_MASK)) {
            const struct gpui_call *call = &event->fields.call;
            enum gpui_op op = gpui_op_of(joiner->process, call);
            if (gpui_launches_kernel(op, call)) { // a copy of the code with all else left out
                add_call(joiner, GPUI_OP_KERNEL, call);
            } else {
                add_call(joiner, op, call);
            }
        } else if (work->span.duration_ns) {
            const struct entry *entry = gpui_join_table_find(&joiner->submissions, sizeof *entry,
                                                             event->kind, work->correlation);
            static const struct gpui_submission unknown;
            joined->kind = event->kind;
            joined->work = *work;
            joined->call = *(entry ? &entry->call : &unknown);
            joiner->busy_until_ns = gpui_max(joiner->busy_until_ns, gpui_span_end(work->span));
            joined++;
        }
    }
    return (size_t)(joined - first);
}

struct gpui_join gpui_join_open(struct gpui_process *process) {
    const unsigned kinds = GPUI_CALL_MASK | GPUI_WORK_MASK;
    size_t spare_cores = gpui_is_worth_spreading(process) ? gpui_count_spare_cores() : 0;
    struct gpui_joiner *joiner = gpui_allocate(1, sizeof *joiner);
    joiner->process = process;
    joiner->decoders = gpui_decoders_start(
        process, kinds, gpui_min(gpui_between(STAGES, spare_cores), MAX_DECODERS));
    joiner->cursor = gpui_cursor_open(process, kinds, 0);
    gpui_cursor_skip_kernel_details(joiner->cursor, GPUI_CALL_LAUNCH);
    gpui_cursor_use_decoders(joiner->cursor, joiner->decoders);
    return (struct gpui_join){
        gpui_read_ahead_start(join_batch, joiner, sizeof(struct gpui_joined_work), spare_cores),
        joiner};
}

void gpui_join_close(struct gpui_join *join) {
    struct gpui_joiner *joiner = join->joiner;
    gpui_read_ahead_stop(&join->work);
    gpui_cursor_close(joiner->cursor);
    gpui_decoders_stop(joiner->decoders);
    GPUI_MAP_FREE(joiner->holds);
    GPUI_MAP_FREE(joiner->callers);
    gpui_join_table_free(&joiner->submissions);
    free(joiner);
}
