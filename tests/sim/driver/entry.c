/* The exported symbols, the observer's view of them, and their look-up by name. */
#include "driver.h"

#include <stdatomic.h>
#include <string.h>

enum {
    PER_THREAD_SINCE = 7000,
    FUTURE_VERSION = 99000
};

enum {
    NO_CALL,
#define CALL(base, suffix, since, params, args) ID_##base##suffix,
#define TWIN(base, suffix, twin, since, params, args) ID_##base##suffix, ID_##base##suffix##twin,
#include "../cuda_calls.def"
    ID_END
};

typedef void (*any_function)(void);

static const struct entry {
    const char *base, *symbol;
    int since;
    bool per_thread;
    any_function address;
} entries[ID_END] = {
#define ROW(base, symbol, since, per_thread)                                                       \
    [ID_##symbol] = {#base, #symbol, since, per_thread, (any_function)(symbol)},
#define CALL(base, suffix, since, params, args) ROW(base, base##suffix, since, false)
#define TWIN(base, suffix, twin, since, params, args)                                              \
    ROW(base, base##suffix, since, false) ROW(base, base##suffix##twin, since, true)
#include "../cuda_calls.def"
};

static const struct sim_observer *_Atomic current_observer;
static _Atomic uint32_t last_correlation_id;
static _Thread_local const struct sim_call *current_call;

void sim_observe(const struct sim_observer *observer) {
    current_observer = observer;
}

const char *sim_call_name(uint32_t id) {
    return id < ID_END ? entries[id].symbol : NULL;
}

bool sim_in_per_thread_call(void) {
    return entries[current_call->id].per_thread;
}

uint32_t sim_correlation_id(void) {
    return current_call->correlation_id;
}

uint64_t sim_observed_node_ns(void) {
    const struct sim_observer *observer = current_observer;
    return observer ? observer->node_cost_ns() : 0;
}

void sim_report(struct sim_work *work) {
    const struct sim_observer *observer = current_observer;
    if (observer) {
        observer->on_work(work);
    }
}

static void notify(struct sim_call *call, bool returning) {
    const struct sim_observer *observer = current_observer;
    if (observer) {
        do_cuCtxGetCurrent(&call->context);
        call->device = call->context ? call->context->ordinal : 0;
        observer->on_call(call, returning);
    }
}

static _Atomic int calls_at_work;

int sim_calls_at_work(void) {
    return calls_at_work;
}

static bool is_at_work(uint32_t id) {
    return id == ID_cuLaunchKernel || id == ID_cuLaunchKernelEx || id == ID_cuGraphLaunch ||
           id == ID_cuMemcpyHtoDAsync_v2 || id == ID_cuMemcpyDtoH_v2 ||
           id == ID_cuStreamSynchronize;
}

static bool may_run(uint32_t id) {
    return sim_initialized() || id == ID_cuInit || id == ID_cuDriverGetVersion ||
           id == ID_cuGetProcAddress || id == ID_cuGetProcAddress_v2;
}

/* Callbacks and host functions may call the driver, so calls nest. */
#define DEFINE(symbol, params, invocation)                                                         \
    CUresult symbol params {                                                                       \
        const struct sim_call *outer = current_call;                                               \
        struct sim_call call = {.id = ID_##symbol, .correlation_id = ++last_correlation_id};       \
        current_call = &call;                                                                      \
        calls_at_work += is_at_work(call.id);                                                      \
        notify(&call, false);                                                                      \
        call.result = may_run(call.id) ? (invocation) : CUDA_ERROR_NOT_INITIALIZED;                \
        notify(&call, true);                                                                       \
        calls_at_work -= is_at_work(call.id);                                                      \
        current_call = outer;                                                                      \
        return call.result;                                                                        \
    }
#define CALL(base, suffix, since, params, args) DEFINE(base##suffix, params, do_##base##suffix args)
#define TWIN(base, suffix, twin, since, params, args)                                              \
    CALL(base, suffix, since, params, args)                                                        \
    DEFINE(base##suffix##twin, params, do_##base##suffix args)
#include "../cuda_calls.def"

/* Stands for a variant newer than any wrapper: it is not exported, and its signature may differ. */
static CUresult future_stream_synchronize(CUstream stream) {
    const struct sim_call *outer = current_call, call = {.id = ID_cuStreamSynchronize};
    current_call = &call;
    CUresult result =
        may_run(call.id) ? do_cuStreamSynchronize(stream) : CUDA_ERROR_NOT_INITIALIZED;
    current_call = outer;
    return result;
}

static bool is_withheld(const char *name) {
    return strstr(name, "GetParamInfo") && sim_setting("SIM_NO_PARAM_INFO", 0);
}

CUresult do_cuGetProcAddress_v2(const char *name, void **out, int version, uint64_t flags,
                                int *status) {
    SIM_REQUIRE(name && out);
    bool per_thread =
        (flags & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM) && version >= PER_THREAD_SINCE;
    int failure = CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    any_function address = NULL;
    for (const struct entry *entry = entries + 1; entry < entries + ID_END; entry++) {
        if (strcmp(entry->base, name) == 0 && !is_withheld(name)) {
            failure = CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT;
            if (entry->since <= version && (per_thread || !entry->per_thread)) {
                address = entry->address;
            }
        }
    }
    if (version >= FUTURE_VERSION && strcmp(name, "cuStreamSynchronize") == 0) {
        address = (any_function)future_stream_synchronize;
    }
    memcpy(out, &address, sizeof address);
    if (status) {
        *status = address ? CU_GET_PROC_ADDRESS_SUCCESS : failure;
    }
    /* As documented for the real one, a miss shows in the address and the status alone. */
    return CUDA_SUCCESS;
}

CUresult do_cuGetProcAddress(const char *name, void **out, int version, uint64_t flags) {
    CUresult result = do_cuGetProcAddress_v2(name, out, version, flags, NULL);
    return result == CUDA_SUCCESS && !*out ? CUDA_ERROR_NOT_FOUND : result;
}
