#include "libgpuinterpose/hooks/summaries.h"

#include "common/system/cuda_abi.h"
#include "common/system/hot.h"
#include "libgpuinterpose/cuda/driver.h"
#include "libgpuinterpose/cuda/kernel_names.h"
#include "libgpuinterpose/hooks/counted_call.h"
#include "libgpuinterpose/hooks/describe.h"
#include "libgpuinterpose/hooks/stack_choice.h"

static struct gpui_summary *summary_for(struct gpui_thread_recorder *recorder, uint64_t start_ns) {
    struct gpui_summary *summary = &recorder->shown->summary;
    if (summary->span.start_ns) {
        if (!gpui_summary_is_over(&recorder->counting, summary, start_ns)) {
            return summary;
        }
        gpui_summary_end(recorder, start_ns);
    }
    *summary = (struct gpui_summary){
        .device = gpui_driver_has_several_devices() ? gpui_driver_current_device() : 1,
        .tid = recorder->tid};
    __atomic_store_n(&summary->span.start_ns, start_ns, __ATOMIC_RELEASE);
    return summary;
}

static void extend(struct gpui_summary *summary, struct gpui_span span) {
    summary->span.duration_ns = gpui_span_end(span) - summary->span.start_ns;
    summary->call_ns += span.duration_ns;
    summary->flags &= ~(uint64_t)GPUI_SUMMARY_ENDS_IN_WAIT;
}

static void add_to_summary(struct gpui_summary *summary, enum gpui_op op,
                           const struct gpui_call *call, uint32_t content) {
    uint64_t duration_ns = call->span.duration_ns;
    enum gpui_kind kind = call->flags & GPUI_CAPTURED ? GPUI_CALL_OTHER : gpui_op_kind(op);
    extend(summary, call->span);
    if (gpui_is_waiting(op, call)) {
        summary->flags |= GPUI_SUMMARY_ENDS_IN_WAIT;
        summary->waits++;
        summary->wait_ns += duration_ns;
    } else if (kind <= GPUI_CALL_COPY && duration_ns >= GPUI_SLOW_CALL_NS) {
        summary->stalled_ns += duration_ns;
    }
    if (kind == GPUI_CALL_LAUNCH && op != GPUI_OP_HOST_FUNCTION) {
        summary->launches++;
        summary->graphs += op == GPUI_OP_GRAPH;
        summary->content += content;
        summary->threads += call->count && gpui_is_nccl_kernel((uint32_t)call->name)
                                ? 0
                                : gpui_threads_of(&call->shape);
    } else if (kind == GPUI_CALL_COPY) {
        summary->copies++;
        summary->bytes += gpui_crossing_bytes(op, call);
    } else if (kind == GPUI_CALL_ALLOC) {
        summary->allocations++;
        summary->allocation_ns += duration_ns;
    } else if (!gpui_is_waiting(op, call)) {
        summary->others++;
    }
}

static bool summarise(struct gpui_thread_recorder *recorder, enum gpui_op op,
                      struct gpui_call *call, uint64_t function) {
    enum gpui_verdict verdict = gpui_judge_call(recorder, op, call);
    bool captured = call->flags & GPUI_CAPTURED;
    struct gpui_counter_key key = {.name = (uint32_t)call->name,
                                   .api = call->api & 0xffff,
                                   .kind = gpui_op_kind(op) & 0x7f,
                                   .captured = captured};
    struct gpui_counter *counter =
        verdict == GPUI_NOTABLE ? NULL : gpui_counter_of(&recorder->counting, key);
    if (!counter) {
        return false;
    }
    uint64_t nccl_number =
        op == GPUI_OP_KERNEL && !captured ? gpui_number_nccl_launch(key.name) : 0;
    call->count = nccl_number ? nccl_number : call->count;
    uint32_t content = gpui_content_of(op == GPUI_OP_GRAPH ? call->object : call->name);
    struct gpui_summary *summary = summary_for(recorder, call->span.start_ns);
    summary->flags |= verdict == GPUI_TOO_MANY ? GPUI_SUMMARY_DENSE : 0;
    add_to_summary(summary, op, call, content);
    counter->count += op == GPUI_OP_POLL ? call->count : 1;
    counter->bytes += op == GPUI_OP_KERNEL ? 0 : call->bytes;
    if (!gpui_is_sampled(gpui_counted_as((enum gpui_api_id)call->api, op))) {
        counter->total_ns += call->span.duration_ns;
    } else if (!captured && !nccl_number) {
        gpui_let_go_untimed(
            recorder,
            (struct gpui_counter_slot){gpui_slot_key(key.api, function),
                                       (uint32_t)(counter - recorder->counting.counters), content});
    }
    return true;
}

// A quick call that was timed only as a sample is counted as those around it are.
static bool add_sample(struct gpui_thread_recorder *recorder, const struct gpui_timed_call *timed,
                       const uint64_t *arguments) {
    struct gpui_counting *counting = &recorder->counting;
    enum gpui_counted way = gpui_counted_as(timed->api, timed->op);
    if (!gpui_is_sampled(way) || !gpui_is_counting(counting) || !gpui_untimed_calls(counting) ||
        timed->span.duration_ns >= GPUI_SLOW_CALL_NS) {
        return false;
    }
    struct gpui_counter_slot slot = gpui_slot_of(counting, way, timed->api, arguments);
    if (slot.key) {
        extend(summary_for(recorder, timed->span.start_ns), timed->span);
        gpui_add_counted(recorder, way, slot, arguments);
        gpui_let_go_untimed(recorder, slot);
    }
    return slot.key != 0;
}

GPUI_HOT bool gpui_summarise_call(struct gpui_thread_recorder *recorder,
                                  const struct gpui_timed_call *timed, const uint64_t *arguments) {
    if (add_sample(recorder, timed, arguments)) {
        return true;
    }
    if (gpui_always_has_record(timed->api, timed->op)) {
        return false;
    }
    gpui_forget_unloaded(&recorder->counting);
    union gpui_fields fields = gpui_blank_fields;
    fields.call.span = timed->span;
    fields.call.api = timed->api;
    fields.call.count = timed->op == GPUI_OP_POLL;
    uint64_t function = gpui_describe_briefly(timed->api, arguments, &fields.call);
    return summarise(recorder, timed->op, &fields.call, function);
}

bool gpui_summarise_polling(struct gpui_thread_recorder *recorder) {
    struct gpui_call *loop = &recorder->poll.call;
    return (loop->result == GPUI_CU_SUCCESS || loop->result == GPUI_CU_NOT_READY) &&
           summarise(recorder, GPUI_OP_POLL, loop, 0);
}
