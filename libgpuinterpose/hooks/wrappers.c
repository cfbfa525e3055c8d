#include "libgpuinterpose/hooks/wrappers.h"

#include <errno.h>

#include "common/system/cuda_abi.h"
#include "libgpuinterpose/buffers/shared.h"
#include "libgpuinterpose/cuda/driver.h"
#include "libgpuinterpose/hooks/counted_call.h"
#include "libgpuinterpose/hooks/side_stack.h"
#include "libgpuinterpose/lifetime/process.h"
#include "libgpuinterpose/stacks/modules.h"
#include "libgpuinterpose/support/copies.h"
#include "libgpuinterpose/support/reentry.h"
#include "libgpuinterpose/support/settings.h"

// What the program would have reached without us. A linked call may pass through another preloaded
// library, and a looked-up one does not; keeping them apart also keeps that library from looping.
static void *linked_targets[GPUI_API_COUNT];
static void *driver_targets[GPUI_API_COUNT];
static void *substitute_targets[GPUI_API_COUNT];
static uint64_t unwrapped_lookups;

static void count_unwrapped(void) {
    __atomic_fetch_add(&unwrapped_lookups, 1, __ATOMIC_RELAXED);
    if (gpui_process_has_trace()) {
        gpui_report_unwrapped();
    }
}

static void *driver_target(enum gpui_api_id api) {
    void *target = __atomic_load_n(&driver_targets[api], __ATOMIC_ACQUIRE);
    if (!target) {
        target = gpui_driver_symbol(gpui_apis[api].name);
        __atomic_store_n(&driver_targets[api], target, __ATOMIC_RELEASE);
    }
    return target;
}

static void *linked_target(enum gpui_api_id api) {
    void *target = __atomic_load_n(&linked_targets[api], __ATOMIC_ACQUIRE);
    if (!target) {
        int saved_errno = errno;
        // A plug-in opened with RTLD_LOCAL keeps its driver out of RTLD_NEXT's sight.
        void *in_driver = driver_target(api);
        target = gpui_next_symbol(gpui_apis[api].name);
        target = target ? target : in_driver;
        __atomic_store_n(&linked_targets[api], target, __ATOMIC_RELEASE);
        errno = saved_errno;
    }
    return target;
}

static void *substitute_target(enum gpui_api_id api) {
    return __atomic_load_n(&substitute_targets[api], __ATOMIC_ACQUIRE);
}

struct driver_call {
    enum gpui_api_id api;
    int result;
    void *(*target)(enum gpui_api_id api);
    const uint64_t *arguments;
};

static void make_call(void *context) {
    struct driver_call *call = context;
    gpui_driver_function *real = __extension__(gpui_driver_function *) call->target(call->api);
    call->result = real ? gpui_call(call->api, real, call->arguments) : GPUI_CU_NOT_FOUND;
}

__attribute__((noinline)) static int call_with_room(enum gpui_api_id api,
                                                    void *(*target)(enum gpui_api_id api),
                                                    const uint64_t *arguments) {
    struct driver_call call = {.api = api, .target = target, .arguments = arguments};
    gpui_run_with_room(make_call, &call);
    return call.result;
}

#define ARGUMENTS                                                                                  \
    ((const uint64_t[GPUI_MAX_ARGUMENTS]){a0, a1, a2, a3, a4, a5, a6, a7, a8, a9, a10})

// The first call finds its target on the slow way too. Each way has its own list of the arguments,
// so that a counted call's need not be stored.
#define FORWARD(api, op, target)                                                                   \
    gpui_driver_function *real =                                                                   \
        __extension__(gpui_driver_function *) __atomic_load_n(&target##s[api], __ATOMIC_ACQUIRE);  \
    bool is_ready = real && gpui_stack_has_room();                                                 \
    int result = 0;                                                                                \
    enum gpui_untimed made = gpui_counted_as(api, op) && GPUI_LIKELY(is_ready)                     \
                                 ? gpui_call_untimed(api, op, real, ARGUMENTS, &result)            \
                                 : GPUI_NOT_MADE;                                                  \
    if (GPUI_LIKELY(made == GPUI_MADE)) {                                                          \
        return result;                                                                             \
    }                                                                                              \
    const uint64_t *arguments = ARGUMENTS;                                                         \
    return made       ? gpui_record_untimed(api, arguments, result)                                \
           : is_ready ? gpui_call(api, real, arguments)                                            \
                      : call_with_room(api, target, arguments)

#define GPUI_API(name, per_thread, op, ...)                                                        \
    GPUI_EXPORT gpui_driver_function name;                                                         \
    int name(GPUI_PARAMETERS) {                                                                    \
        FORWARD(GPUI_API_##name, op, linked_target);                                               \
    }                                                                                              \
    static int looked_up_##name(GPUI_PARAMETERS) {                                                 \
        FORWARD(GPUI_API_##name, op, driver_target);                                               \
    }                                                                                              \
    static int substituted_##name(GPUI_PARAMETERS) {                                               \
        FORWARD(GPUI_API_##name, op, substitute_target);                                           \
    }
#include "common/format/calls.def"

// No table, since the loader would relocate it in every process.
static void *wrapper_of(enum gpui_api_id api, bool is_substitute) {
    switch (api) {
#define GPUI_API(name, ...)                                                                        \
    case GPUI_API_##name:                                                                          \
        return __extension__(void *)(is_substitute ? substituted_##name : looked_up_##name);
#include "common/format/calls.def"
    default:
        return NULL;
    }
}

void *gpui_wrap_substitute(enum gpui_api_id api, void *function) {
    void *known = NULL;
    if (gpui_switched_off() || gpui_is_own_code((uintptr_t)function)) {
        return function;
    }
    if (__atomic_compare_exchange_n(&substitute_targets[api], &known, function, false,
                                    __ATOMIC_RELEASE, __ATOMIC_RELAXED) ||
        known == function) {
        return wrapper_of(api, true);
    }
    count_unwrapped();
    return function;
}

void *gpui_wrap(enum gpui_api_id api, void *function) {
    if (function != driver_target(api) || gpui_switched_off()) {
        return function;
    }
    return wrapper_of(api, false);
}

void *gpui_wrap_variant(const char *base_name, int cuda_version, uint64_t flags, void *function) {
    bool has_variants = false;
    for (enum gpui_api_id api = 0; api < GPUI_API_COUNT; api++) {
        if (gpui_api_has_base(api, base_name)) {
            if (function == driver_target(api)) {
                return gpui_wrap(api, function);
            }
            has_variants = true;
        }
    }
    // On WSL2, libcuda.so.1 only forwards to the library whose addresses these are. A driver that
    // is too old to export the variant has given an earlier one.
    int chosen = has_variants ? gpui_api_choose(base_name, cuda_version, flags) : -1;
    if (chosen >= 0 && driver_target((enum gpui_api_id)chosen)) {
        return gpui_wrap_substitute((enum gpui_api_id)chosen, function);
    }
    if (has_variants) {
        count_unwrapped();
    }
    return function;
}

void gpui_report_unwrapped(void) {
    if (__atomic_load_n(&unwrapped_lookups, __ATOMIC_RELAXED)) {
        uint64_t count = __atomic_exchange_n(&unwrapped_lookups, 0, __ATOMIC_RELAXED);
        __atomic_fetch_add(&gpui_trace_header->unwrapped_lookups, count, __ATOMIC_RELAXED);
    }
}
