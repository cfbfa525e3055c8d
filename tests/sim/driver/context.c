/* Each thread's stack of current contexts. */
#include "driver.h"

enum {
    MAX_DEPTH = 32
};

static _Thread_local CUcontext stack[MAX_DEPTH];
static _Thread_local int depth;

static CUcontext current(void) {
    return depth > 0 ? stack[depth - 1] : NULL;
}

/* A thread with no context works on device 0, as it would under the runtime. */
CUcontext sim_context(void) {
    return depth > 0 ? current() : sim_context_of(0);
}

CUresult do_cuCtxPushCurrent_v2(CUcontext context) {
    SIM_REQUIRE(context && depth < MAX_DEPTH);
    stack[depth++] = context;
    return CUDA_SUCCESS;
}

CUresult do_cuCtxPopCurrent_v2(CUcontext *out) {
    if (depth == 0) {
        return CUDA_ERROR_INVALID_CONTEXT;
    }
    if (out) {
        *out = current();
    }
    depth--;
    return CUDA_SUCCESS;
}

/* It replaces the top of the stack, so NULL pops it. */
CUresult do_cuCtxSetCurrent(CUcontext context) {
    do_cuCtxPopCurrent_v2(NULL);
    return context ? do_cuCtxPushCurrent_v2(context) : CUDA_SUCCESS;
}

CUresult do_cuCtxGetCurrent(CUcontext *out) {
    SIM_REQUIRE(out);
    *out = current();
    return CUDA_SUCCESS;
}

CUresult do_cuCtxGetDevice_v2(CUdevice *out, CUcontext context) {
    context = context ? context : current();
    return context ? do_cuDeviceGet(out, context->ordinal) : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult do_cuCtxGetDevice(CUdevice *out) {
    return do_cuCtxGetDevice_v2(out, NULL);
}
