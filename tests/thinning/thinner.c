#include "tests/thinning/thinner.h"

#include "tools/analysis/scan/exchanges.h"

#define WAIT_PACE_NS (4 * GPUI_MS)
#define OTHER_PACE_NS (25 * GPUI_MS)
#define LONG_CALL_NS (10 * GPUI_MS)
#define DRIVER_ALLOCATION_NS (20 * GPUI_US)
#define LONGEST_SUMMARY_NS (50 * GPUI_MS)
#define PAUSE_NS (250 * GPUI_US)
#define LONG_PAUSE_NS GPUI_MS
#define SAMPLE_PACE_NS GPUI_MS

enum {
    LARGE_COPY_BYTES = 1 << 20,
    // The library allows 256. These recordings are short, and a long run has spent those.
    BURST_RECORDS = 16,
};

struct thinned_thread {
    struct gpui_summary summary;
    uint64_t waits_paid_until_ns;
    uint64_t others_paid_until_ns;
    uint64_t pauses_paid_until_ns;
    uint64_t next_sample_ns;
    uint64_t end_ns;
    uint64_t waited_ns;
    uint64_t seen_waits;
    bool has_launched;
    bool after_wait;
};

static bool afford(uint64_t *paid_until_ns, uint64_t pace_ns, uint64_t now_ns) {
    bool can = *paid_until_ns <= now_ns + BURST_RECORDS * pace_ns;
    *paid_until_ns = can ? gpui_max(*paid_until_ns, now_ns) + pace_ns : *paid_until_ns;
    return can;
}

static bool is_waiting(enum gpui_op op, const struct gpui_call *call) {
    return op == GPUI_OP_SYNC || op == GPUI_OP_COPY || (op == GPUI_OP_POLL && call->count > 1);
}

static uint64_t crossing_bytes(enum gpui_op op, const struct gpui_call *call) {
    bool stays = call->source == GPUI_MEMORY_DEVICE && call->destination == GPUI_MEMORY_DEVICE;
    return (op == GPUI_OP_COPY || op == GPUI_OP_COPY_ASYNC) && !stays ? call->bytes : 0;
}

static bool is_sampled(enum gpui_op op, const struct gpui_call *call) {
    bool stays = call->source == GPUI_MEMORY_DEVICE && call->destination == GPUI_MEMORY_DEVICE;
    return op == GPUI_OP_KERNEL || op == GPUI_OP_MEMSET || (op == GPUI_OP_COPY_ASYNC && stays) ||
           op == GPUI_OP_EVENT_RECORD || op == GPUI_OP_EVENT_WAIT;
}

enum verdict {
    ROUTINE,
    RECORD,
    TOO_MANY,
};

static enum verdict judge(struct thinned_thread *thread, enum gpui_op op,
                          const struct gpui_call *call, bool is_nccl) {
    uint64_t end_ns = gpui_span_end(call->span);
    bool is_slow = call->span.duration_ns >= GPUI_STALLED_CALL_NS;
    bool is_long = call->span.duration_ns >= LONG_CALL_NS;
    bool is_wait = is_waiting(op, call) || op == GPUI_OP_HOST_FUNCTION;
    if (gpui_call_failed(call) || op == GPUI_OP_PIN || op == GPUI_OP_UNPIN || op == GPUI_OP_LOAD ||
        op == GPUI_OP_NEW_STREAM ||
        ((gpui_op_kind(op) == GPUI_CALL_ALLOC || op == GPUI_OP_MEMORY_INFO) &&
         call->span.duration_ns >= DRIVER_ALLOCATION_NS)) {
        return RECORD;
    }
    if (is_wait ? is_slow || thread->has_launched : is_slow && op == GPUI_OP_COPY_ASYNC) {
        return afford(&thread->waits_paid_until_ns, WAIT_PACE_NS, end_ns) || is_long ? RECORD
                                                                                     : TOO_MANY;
    }
    if ((gpui_op_kind(op) <= GPUI_CALL_SYNC || is_sampled(op, call)) && !is_slow && !is_nccl &&
        crossing_bytes(op, call) < LARGE_COPY_BYTES) {
        return ROUTINE;
    }
    return afford(&thread->others_paid_until_ns, OTHER_PACE_NS, end_ns) || is_long ? RECORD
                                                                                   : ROUTINE;
}

static void end_summary(struct thinner *thinner, struct thinned_thread *thread) {
    if (thread->summary.span.start_ns) {
        thread->summary.content %= 1 << GPUI_CONTENT_BITS;
        gpui_memory_trace_add(&thinner->out, GPUI_SUMMARY,
                              &(union gpui_fields){.summary = thread->summary});
    }
    thread->summary = (struct gpui_summary){0};
}

static bool must_end(const struct thinner *thinner, struct thinned_thread *thread,
                     uint64_t now_ns) {
    uint64_t pause_ns = thread->after_wait ? gpui_between(thread->end_ns, now_ns) : 0;
    bool follows = thread->seen_waits != thinner->waits && now_ns > thread->waited_ns + GPUI_SECOND;
    return now_ns >= thread->summary.span.start_ns + LONGEST_SUMMARY_NS ||
           (pause_ns >= LONG_PAUSE_NS &&
            afford(&thread->pauses_paid_until_ns, WAIT_PACE_NS, now_ns)) ||
           ((pause_ns > PAUSE_NS || follows) &&
            afford(&thread->waits_paid_until_ns, WAIT_PACE_NS, now_ns));
}

static void summarise(struct gpui_summary *summary, enum gpui_op op, const struct gpui_call *call,
                      uint64_t timed_ns) {
    enum gpui_kind kind = call->flags & GPUI_CAPTURED ? GPUI_CALL_OTHER : gpui_op_kind(op);
    summary->span.duration_ns = gpui_span_end(call->span) - summary->span.start_ns;
    summary->call_ns += timed_ns;
    summary->flags &= ~(uint64_t)GPUI_SUMMARY_ENDS_IN_WAIT;
    if (is_waiting(op, call)) {
        summary->waits++;
        summary->wait_ns += timed_ns;
        summary->flags |= GPUI_SUMMARY_ENDS_IN_WAIT;
    } else if (kind <= GPUI_CALL_COPY && timed_ns >= GPUI_STALLED_CALL_NS) {
        summary->stalled_ns += timed_ns;
    }
    if (kind == GPUI_CALL_LAUNCH && op != GPUI_OP_HOST_FUNCTION) {
        summary->launches++;
        summary->graphs += op == GPUI_OP_GRAPH;
        summary->content += gpui_content_of(op == GPUI_OP_GRAPH ? call->object : call->name);
        summary->threads += gpui_threads_of(&call->shape);
    } else if (kind == GPUI_CALL_COPY) {
        summary->copies++;
        summary->bytes += crossing_bytes(op, call);
    } else if (kind == GPUI_CALL_ALLOC) {
        summary->allocations++;
        summary->allocation_ns += timed_ns;
    } else if (!is_waiting(op, call)) {
        summary->others++;
    }
}

static void count(struct thinner *thinner, enum gpui_op op, const struct gpui_call *call) {
    uint64_t flags = call->flags & GPUI_CAPTURED;
    struct gpui_count *sum = GPUI_MAP_AT(thinner->counts, call->api, call->name, flags);
    uint64_t calls = op == GPUI_OP_POLL ? call->count : 1;
    *sum = (struct gpui_count){
        .count = sum->count + calls,
        .name = call->name,
        .api = call->api,
        .total_ns = is_sampled(op, call) ? 0 : sum->total_ns + call->span.duration_ns,
        .bytes = op == GPUI_OP_KERNEL ? 0 : sum->bytes + call->bytes,
        .flags = flags,
        .kind = gpui_op_kind(op)};
    thinner->out.process->header.counted[sum->kind] += calls;
}

void thin_call(struct thinner *thinner, enum gpui_kind kind, const struct gpui_call *call) {
    struct thinned_thread *thread = GPUI_MAP_AT(thinner->threads, call->tid, 0, 0);
    enum gpui_op op = gpui_op_of(thinner->out.process, call);
    bool is_nccl = op == GPUI_OP_KERNEL && gpui_nccl_kind(thinner->out.process, call->name);
    uint64_t now_ns = call->span.start_ns;
    bool is_slow = call->span.duration_ns >= GPUI_STALLED_CALL_NS;
    bool is_timed = !is_sampled(op, call) || is_nccl || call->result || thread->after_wait ||
                    !thread->summary.span.start_ns || thread->seen_waits != thinner->waits ||
                    now_ns >= thread->next_sample_ns;
    enum verdict verdict = is_timed ? judge(thread, op, call, is_nccl) : ROUTINE;
    if (verdict == RECORD ||
        (is_timed && thread->summary.span.start_ns && must_end(thinner, thread, now_ns))) {
        end_summary(thinner, thread);
    }
    if (verdict == RECORD) {
        union gpui_fields fields = {.call = *call};
        fields.call.correlation = 0;
        gpui_memory_trace_add(&thinner->out, kind, &fields);
    } else {
        if (!thread->summary.span.start_ns) {
            thread->summary = (struct gpui_summary){
                .span.start_ns = now_ns, .device = call->device, .tid = call->tid};
        }
        thread->summary.flags |= verdict == TOO_MANY ? GPUI_SUMMARY_DENSE : 0;
        // A stall in a launch that is not timed goes unseen.
        summarise(&thread->summary, op, call, is_timed || !is_slow ? call->span.duration_ns : 0);
        count(thinner, op, call);
    }
    thread->end_ns = gpui_span_end(call->span);
    if (is_timed && is_sampled(op, call)) {
        thread->next_sample_ns =
            is_slow ? 0 : thread->end_ns + gpui_hash_word(++thinner->draws) % (2 * SAMPLE_PACE_NS);
    }
    thread->after_wait = is_waiting(op, call) || op == GPUI_OP_POLL || op == GPUI_OP_HOST_FUNCTION;
    thread->has_launched |= kind == GPUI_CALL_LAUNCH;
    if (verdict == RECORD && thread->after_wait) {
        thread->has_launched = false;
        thread->waited_ns = thread->end_ns;
        thinner->waits++;
    }
    thread->seen_waits = thinner->waits;
}

void stop_thinning(struct thinner *thinner, struct gpui_span counted) {
    for (size_t i = 0; i < thinner->threads.count; i++) {
        end_summary(thinner, &thinner->threads.items[i]);
    }
    for (size_t i = 0; i < thinner->counts.count; i++) {
        thinner->counts.items[i].span = counted;
        gpui_memory_trace_add(&thinner->out, GPUI_COUNT,
                              &(union gpui_fields){.count = thinner->counts.items[i]});
    }
    GPUI_MAP_FREE(thinner->threads);
    GPUI_MAP_FREE(thinner->counts);
    *thinner = (struct thinner){.out = thinner->out};
}
