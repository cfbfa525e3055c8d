#include "libgpuinterpose/hooks/call.h"

#include <errno.h>

#include "common/system/clock.h"
#include "common/system/cuda_abi.h"
#include "common/system/hot.h"
#include "libgpuinterpose/buffers/names.h"
#include "libgpuinterpose/buffers/shared.h"
#include "libgpuinterpose/buffers/thread_recorder.h"
#include "libgpuinterpose/cuda/kernel_names.h"
#include "libgpuinterpose/cupti/session.h"
#include "libgpuinterpose/hooks/cost_meter.h"
#include "libgpuinterpose/hooks/describe.h"
#include "libgpuinterpose/hooks/stack_choice.h"
#include "libgpuinterpose/hooks/summaries.h"
#include "libgpuinterpose/hooks/unwound.h"
#include "libgpuinterpose/hooks/wrappers.h"
#include "libgpuinterpose/lifetime/process.h"
#include "libgpuinterpose/stacks/stacks.h"
#include "libgpuinterpose/windows/call_gate.h"
#include "libgpuinterpose/windows/context_life.h"
#include "libgpuinterpose/windows/event_timer.h"
#include "libgpuinterpose/windows/shared_queues.h"
#include "libgpuinterpose/windows/window.h"

// A function that is looked up for the first time may have to be loaded, which takes far longer.
#define LONGEST_REPEATED_LOOKUP_NS (10 * GPUI_US)

union gpui_fields gpui_blank_fields;

static void end_polling(struct gpui_thread_recorder *recorder) {
    if (gpui_thread_counts(recorder) && gpui_summarise_polling(recorder)) {
        recorder->polling = false;
        gpui_thread_leave(recorder);
    } else {
        gpui_thread_end_polling(recorder);
    }
}

// Adds a query to the loop under way. The loop may look at other streams and events too, and ends
// when the one that it began with is ready.
static void extend_polling(struct gpui_thread_recorder *recorder, enum gpui_api_id api,
                           uint64_t handle, int result, uint64_t end_ns) {
    struct gpui_call *loop = &recorder->poll.call;
    loop->span.duration_ns = end_ns - loop->span.start_ns;
    loop->count++;
    if (loop->span.duration_ns >= GPUI_SLOW_CALL_NS && !loop->stack) {
        loop->stack = gpui_stack_take();
    } else if (loop->span.duration_ns >= GPUI_SLOW_CALL_NS) {
        loop->flags &= ~(uint64_t)GPUI_STACK_SAMPLED;
    }
    bool awaited = loop->api == api && loop->object == handle;
    loop->flags |= !awaited && result == GPUI_CU_SUCCESS ? GPUI_FOUND_OTHERS_READY : 0;
    if (result != GPUI_CU_NOT_READY && (awaited || result != GPUI_CU_SUCCESS)) {
        loop->result = (uint32_t)result;
        end_polling(recorder);
    } else {
        gpui_thread_publish_polling(recorder);
    }
}

static void record(struct gpui_thread_recorder *recorder, enum gpui_api_id api,
                   const uint64_t *arguments, int result, struct gpui_span span,
                   struct gpui_stack_plan plan, uint64_t flags, struct gpui_event_pair *events) {
    const struct gpui_api *row = &gpui_apis[api];
    union gpui_fields fields = gpui_blank_fields;
    fields.call.span = span;
    fields.call.correlation = gpui_cupti_correlation;
    fields.call.api = api;
    fields.call.flags = flags;
    fields.call.result = (uint32_t)result;
    fields.call.tid = recorder->tid;
    uint32_t draw = gpui_thread_draw(recorder);
    gpui_describe(api, arguments, draw, &fields.call);
    gpui_add_stack(&recorder->stacks, plan, draw, &fields.call);
    if (result == GPUI_CU_OUT_OF_MEMORY && row->op != GPUI_OP_PIN) {
        gpui_report_refusal();
    }
    if (events && gpui_event_timer_submit(events, &fields.call)) {
        gpui_windows_collect_soon();
    }
    if (row->op == GPUI_OP_POLL) {
        fields.call.count = 1;
        fields.call.object = arguments[0];
    }
    if (row->op == GPUI_OP_POLL && result == GPUI_CU_NOT_READY) {
        gpui_thread_keep_polling(recorder, &fields);
    } else {
        gpui_thread_record(recorder, gpui_op_kind(row->op), &fields);
    }
}

// cuBLAS asks for its kernel's function before every launch.
static bool is_repeated_lookup(enum gpui_api_id api, const uint64_t *arguments, int result,
                               uint64_t duration_ns) {
    return api == GPUI_API_cuKernelGetFunction && result == GPUI_CU_SUCCESS &&
           duration_ns < LONGEST_REPEATED_LOOKUP_NS && arguments[0] &&
           gpui_kernel_is_known(*(const uint64_t *)arguments[0]);
}

static void end_timed_call(struct gpui_thread_recorder *recorder,
                           const struct gpui_timed_call *timed, int result) {
    gpui_meter_count(recorder, timed);
    bool has_waited = gpui_op_kind(timed->op) == GPUI_CALL_SYNC && result == GPUI_CU_SUCCESS &&
                      (timed->op == GPUI_OP_SYNC || timed->continues_polling);
    if (timed->is_between_windows) {
        gpui_resume_counting(recorder, timed);
    } else if (recorder->counting.timed_ns) {
        gpui_suspend_counting(recorder);
    }
    gpui_meter_end(recorder, timed);
    if (has_waited) {
        gpui_count_gated_wait();
    }
    gpui_window_follow_order(has_waited || timed->op == GPUI_OP_COPY);
}

static int trace(struct gpui_thread_recorder *recorder, enum gpui_api_id api,
                 gpui_driver_function *real, const uint64_t *arguments, int *program_errno) {
    enum gpui_op op = gpui_apis[api].op;
    struct gpui_timed_call timed = {
        .api = api, .op = op, .is_between_windows = gpui_thread_counts(recorder)};
    if (recorder->polling && op == GPUI_OP_POLL) {
        timed.span.start_ns = gpui_quick_now_ns(&recorder->clock);
        timed.continues_polling =
            timed.span.start_ns - gpui_span_end(recorder->poll.span) < GPUI_MAX_POLL_GAP_NS;
    }
    timed.entered_ns = timed.continues_polling ? 0 : gpui_meter_begin(recorder);
    struct gpui_stack_plan plan = {.first_of_its_api = gpui_name_api(api)};
    if (plan.first_of_its_api || op == GPUI_OP_NEW_STREAM) {
        gpui_queues_note_call(api);
    }
    if (!timed.is_between_windows || gpui_wait_is_due(recorder, op)) {
        plan = gpui_plan_stack(&recorder->stacks, op, plan.first_of_its_api, arguments);
    }
    struct gpui_event_pair *events = NULL;
    if (!timed.continues_polling) {
        if (recorder->polling) {
            end_polling(recorder);
        }
        gpui_writer_prepare(&recorder->writer);
        gpui_cupti_correlation = 0;
        if (op == GPUI_OP_UNLOAD || op == GPUI_OP_SETUP) {
            gpui_before_context_call(api, arguments);
        } else if (!timed.is_between_windows) {
            events = gpui_event_timer_begin(api, arguments, &recorder->clock);
        }
        timed.span.start_ns = gpui_quick_now_ns(&recorder->clock);
        gpui_thread_enter(recorder, gpui_op_kind(op), api, timed.span.start_ns);
    }

    errno = *program_errno;
    gpui_in_driver = true;
    int result = gpui_invoke(real, arguments);
    gpui_in_driver = false;
    *program_errno = errno;

    uint64_t end_ns = gpui_quick_now_ns(&recorder->clock);
    timed.span.duration_ns = end_ns - timed.span.start_ns;
    if (events) {
        gpui_cupti_correlation = gpui_event_timer_end(events, result, &recorder->clock);
        events = gpui_cupti_correlation ? events : NULL;
    }
    if (timed.continues_polling) {
        extend_polling(recorder, api, arguments[0], result, end_ns);
    } else if (is_repeated_lookup(api, arguments, result, timed.span.duration_ns)) {
        gpui_thread_leave(recorder);
        gpui_meter_end(recorder, &timed);
        return result;
    } else if (timed.is_between_windows && result == GPUI_CU_SUCCESS && !plan.first_of_its_api &&
               gpui_summarise_call(recorder, &timed, arguments)) {
        gpui_thread_leave(recorder);
    } else {
        record(recorder, api, arguments, result, timed.span, plan, 0, events);
    }
    end_timed_call(recorder, &timed, result);
    return result;
}

int gpui_record_untimed(enum gpui_api_id api, const uint64_t *arguments, int result) {
    int saved_errno = errno;
    struct gpui_thread_recorder *recorder = gpui_own_recorder;
    gpui_inside = true;
    gpui_cupti_correlation = 0;
    record(recorder, api, arguments, result,
           (struct gpui_span){gpui_quick_now_ns(&recorder->clock), 0},
           (struct gpui_stack_plan){.first_of_its_api = gpui_name_api(api)}, GPUI_UNTIMED, NULL);
    gpui_inside = false;
    errno = saved_errno;
    return result;
}

static int look_up(gpui_driver_function *real, const uint64_t *arguments) {
    int result = gpui_invoke(real, arguments);
    const char *name = (const char *)arguments[0];
    void **function = (void **)arguments[1];
    if (result == GPUI_CU_SUCCESS && name && function && *function) {
        int saved_errno = errno;
        *function = gpui_wrap_variant(name, (int)arguments[2], arguments[3], *function);
        errno = saved_errno;
    }
    return result;
}

// Starts what the call needs. NULL if it is not to be recorded.
static struct gpui_thread_recorder *get_ready(enum gpui_api_id api) {
    enum gpui_recording recording = gpui_process_recording();
    struct gpui_thread_recorder *recorder =
        recording == GPUI_RECORDING ? gpui_thread_acquire() : NULL;
    if (!recorder && recording != GPUI_NOT_RECORDING) {
        gpui_count_dropped(gpui_op_kind(gpui_apis[api].op), 1);
    }
    if (recorder && api != GPUI_API_cuInit) { // the driver may have been started out of our sight
        recorder->attached = gpui_process_attach_gpu();
    }
    if (recorder && api == GPUI_API_cuMemAllocManaged) {
        gpui_cupti_count_migrations();
    }
    if (recorder) {
        gpui_report_unwrapped();
    }
    return recorder;
}

static int call_and_record(enum gpui_api_id api, gpui_driver_function *real,
                           const uint64_t *arguments) {
    int *errno_place = &errno;
    int program_errno = *errno_place;
    struct gpui_thread_recorder *recorder = gpui_own_recorder;
    if (!recorder || !recorder->attached || api == GPUI_API_cuMemAllocManaged) {
        recorder = get_ready(api);
    }
    if (!recorder) {
        *errno_place = program_errno;
        return gpui_invoke(real, arguments);
    }
    if (__atomic_load_n(&gpui_calls_are_gated, __ATOMIC_ACQUIRE)) {
        gpui_enter_gate();
    }
    int result = trace(recorder, api, real, arguments, &program_errno);
    if (gpui_apis[api].op == GPUI_OP_SETUP && result == GPUI_CU_SUCCESS) {
        gpui_after_context_call(api, arguments);
    }
    gpui_leave_gate();
    if (api == GPUI_API_cuInit && result == GPUI_CU_SUCCESS) {
        gpui_process_attach_gpu();
    }
    *errno_place = program_errno;
    return result;
}

static void abandon_call(void) {
    gpui_thread_abandon_own();
    gpui_leave_gate();
    gpui_in_driver = false;
    gpui_inside = false;
}

GPUI_DEFINE_UNWOUND(gpui_call_unwound, abandon_call)

GPUI_HOT __attribute__((noinline)) static int
call_inside(enum gpui_api_id api, gpui_driver_function *real, const uint64_t *arguments) {
    GPUI_IF_UNWOUND(gpui_call_unwound);
    gpui_inside = true;
    int result = call_and_record(api, real, arguments);
    gpui_thread_give_back();
    gpui_inside = false;
    return result;
}

GPUI_HOT int gpui_call(enum gpui_api_id api, gpui_driver_function *real,
                       const uint64_t *arguments) {
    if (gpui_inside) {
        return gpui_invoke(real, arguments);
    }
    if (gpui_apis[api].op == GPUI_OP_LOOKUP) {
        return look_up(real, arguments);
    }
    return call_inside(api, real, arguments);
}
