// Between windows, makes the commonest calls with no clock and no record, and only counts them.
// The driver empties the caches between two calls, so the cost is that of the lines that a call
// touches. All this is therefore inlined into the wrappers, with constants for `way`.
#ifndef GPUI_HOOKS_COUNTED_CALL_H
#define GPUI_HOOKS_COUNTED_CALL_H

#include "common/system/cuda_abi.h"
#include "common/system/hot.h"
#include "libgpuinterpose/buffers/thread_recorder.h"
#include "libgpuinterpose/cuda/kernel_names.h"
#include "libgpuinterpose/hooks/call.h"
#include "libgpuinterpose/hooks/unwound.h"

enum gpui_counted {
    GPUI_NOT_COUNTED,
    GPUI_COUNTED_LOOKUP, // one that repeats another is not even counted
    GPUI_COUNTED_LAUNCH,
    GPUI_COUNTED_LAUNCH_EX,
    GPUI_COUNTED_EVENT,
    GPUI_COUNTED_TRANSFER, // within the GPU's memory: it blocks only where a launch would
};

GPUI_ALWAYS_INLINE enum gpui_counted gpui_counted_as(enum gpui_api_id api, enum gpui_op op) {
    switch (api) {
    case GPUI_API_cuLaunchKernel:
    case GPUI_API_cuLaunchKernel_ptsz:
        return GPUI_COUNTED_LAUNCH;
    case GPUI_API_cuLaunchKernelEx:
    case GPUI_API_cuLaunchKernelEx_ptsz:
        return GPUI_COUNTED_LAUNCH_EX;
    case GPUI_API_cuMemsetD8Async:
    case GPUI_API_cuMemsetD8Async_ptsz:
    case GPUI_API_cuMemcpyDtoDAsync_v2:
    case GPUI_API_cuMemcpyDtoDAsync_v2_ptsz:
        return GPUI_COUNTED_TRANSFER;
    case GPUI_API_cuKernelGetFunction:
        return GPUI_COUNTED_LOOKUP;
    default:
        return op == GPUI_OP_EVENT_RECORD || op == GPUI_OP_EVENT_WAIT ? GPUI_COUNTED_EVENT
                                                                      : GPUI_NOT_COUNTED;
    }
}

// Whether its times come from a sample of its calls.
GPUI_ALWAYS_INLINE bool gpui_is_sampled(enum gpui_counted way) {
    return way > GPUI_COUNTED_LOOKUP;
}

// Whether its slots hold, and its summary is open.
GPUI_ALWAYS_INLINE bool gpui_is_counting(const struct gpui_counting *counting) {
    return counting->epoch == __atomic_load_n(&gpui_counting_epoch, __ATOMIC_RELAXED);
}

// Its key is 0 if there is none.
GPUI_ALWAYS_INLINE struct gpui_counter_slot gpui_slot_of(const struct gpui_counting *counting,
                                                         enum gpui_counted way,
                                                         enum gpui_api_id api,
                                                         const uint64_t *arguments) {
    uint64_t handle = way == GPUI_COUNTED_LAUNCH      ? arguments[0]
                      : way == GPUI_COUNTED_LAUNCH_EX ? arguments[1]
                                                      : 0;
    return *gpui_find_slot(counting, gpui_slot_key(api, handle));
}

// Of a call that has succeeded.
GPUI_ALWAYS_INLINE void gpui_add_counted(struct gpui_thread_recorder *recorder,
                                         enum gpui_counted way, struct gpui_counter_slot slot,
                                         const uint64_t *arguments) {
    struct gpui_counter *counter = &recorder->counting.counters[slot.counter];
    struct gpui_summary *summary = &recorder->shown->summary;
    counter->count++;
    if (way == GPUI_COUNTED_EVENT) {
        summary->others++;
    } else if (way == GPUI_COUNTED_TRANSFER) {
        summary->copies++;
        counter->bytes += arguments[2];
    } else {
        const struct gpui_cu_launch_config *config = (const void *)arguments[0];
        uint64_t threads = 1;
#pragma GCC unroll 6
        for (int i = 0; i < 6; i++) {
            threads *= way == GPUI_COUNTED_LAUNCH ? (uint32_t)arguments[1 + i] : config->shape[i];
        }
        summary->launches++;
        summary->content += slot.content;
        summary->threads += threads;
    }
}

enum gpui_untimed {
    GPUI_NOT_MADE, // it is to be timed
    GPUI_MADE,
    GPUI_MADE_WITH_NEWS, // for gpui_record_untimed
};

GPUI_ALWAYS_INLINE enum gpui_untimed gpui_call_untimed(enum gpui_api_id api, enum gpui_op op,
                                                       gpui_driver_function *real,
                                                       const uint64_t *arguments, int *result) {
    enum gpui_counted way = gpui_counted_as(api, op);
    struct gpui_thread_recorder *recorder = gpui_own_recorder;
    if (GPUI_UNLIKELY(!recorder || gpui_inside || !gpui_is_counting(&recorder->counting))) {
        return GPUI_NOT_MADE;
    }
    struct gpui_counter_slot slot = {0};
    if (way == GPUI_COUNTED_LOOKUP) {
        slot.key = arguments[0];
    } else if (GPUI_LIKELY(recorder->counting.remaining)) {
        slot = gpui_slot_of(&recorder->counting, way, api, arguments);
    }
    if (GPUI_UNLIKELY(!slot.key)) {
        return GPUI_NOT_MADE;
    }
    // The samplers see by this that a launch is blocked.
    struct gpui_calling_thread *shown = recorder->shown;
    __atomic_store_n(&shown->in_call_until_ns, UINT64_MAX, __ATOMIC_RELAXED);
    __atomic_store_n(&shown->calls, shown->calls + 1, __ATOMIC_RELAXED);
    recorder->open_kind = gpui_op_kind(op);
    gpui_inside = true;
    gpui_in_driver = true;
    GPUI_IF_UNWOUND(gpui_call_unwound);
    *result = gpui_invoke(real, arguments);
    gpui_in_driver = false;
    gpui_inside = false;
    __atomic_store_n(&shown->in_call_until_ns, 0, __ATOMIC_RELAXED);
    if (GPUI_UNLIKELY(*result != GPUI_CU_SUCCESS)) {
        return GPUI_MADE_WITH_NEWS;
    }
    if (way == GPUI_COUNTED_LOOKUP) {
        return gpui_kernel_is_known(*(const uint64_t *)arguments[0]) ? GPUI_MADE
                                                                     : GPUI_MADE_WITH_NEWS;
    }
    recorder->counting.remaining--;
    gpui_add_counted(recorder, way, slot, arguments);
    return GPUI_MADE;
}

#endif
