/* Streams and events: when work runs, and the waits for it. Work gets its times at submission. */
#include "driver.h"

enum {
    SUBMIT_LATENCY_NS = 5000
};

struct sim_event {
    _Atomic uint64_t end_ns;
};

static CUstream new_stream(bool non_blocking) {
    static _Atomic uint32_t last_id = SIM_DEVICE_COUNT; /* the legacy streams come first */
    CUstream stream = sim_new(sizeof *stream);
    *stream = (struct sim_stream){
        .context = sim_context(), .id = ++last_id, .non_blocking = non_blocking};
    return stream;
}

CUstream sim_stream(CUstream handle) {
    static _Thread_local CUstream per_thread[SIM_DEVICE_COUNT];
    if (handle == CU_STREAM_PER_THREAD || (!handle && sim_in_per_thread_call())) {
        CUstream *own = &per_thread[sim_context()->ordinal];
        return *own ? *own : (*own = new_stream(false));
    }
    return !handle || handle == CU_STREAM_LEGACY ? &sim_context()->legacy_stream : handle;
}

/* Under the lock. The legacy stream and the blocking streams wait for each other. */
static uint64_t free_at_ns(CUstream stream) {
    CUcontext context = stream->context;
    if (stream == &context->legacy_stream) {
        return context->blocking_streams_end_ns;
    }
    return sim_later(stream->end_ns, stream->non_blocking ? 0 : context->legacy_stream.end_ns);
}

/* Under the lock. */
static void occupy(CUstream stream, uint64_t end_ns) {
    CUcontext context = stream->context;
    stream->end_ns = sim_later(stream->end_ns, end_ns);
    context->end_ns = sim_later(context->end_ns, end_ns);
    if (!stream->non_blocking) {
        context->blocking_streams_end_ns = sim_later(context->blocking_streams_end_ns, end_ns);
    }
}

static uint64_t drained_at_ns(CUstream stream) {
    sim_lock();
    uint64_t end_ns =
        stream == &stream->context->legacy_stream ? free_at_ns(stream) : stream->end_ns;
    sim_unlock();
    return end_ns;
}

static CUresult wait_until(uint64_t end_ns) {
    if (sim_setting("SIM_BLOCKING_SYNC", 0)) {
        sim_sleep_until(end_ns);
    }
    while (sim_now_ns() < end_ns) {
    }
    return CUDA_SUCCESS;
}

static CUresult query(uint64_t end_ns) {
    return sim_now_ns() < end_ns ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
}

CUresult sim_submit(CUstream handle, struct sim_work *work) {
    CUstream stream = sim_stream(handle);
    if (work->blocking && sim_break_capture(stream)) {
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    }
    if (sim_capture(stream, work)) {
        return CUDA_SUCCESS;
    }
    sim_lock();
    work->start_ns = sim_later(sim_now_ns() + SUBMIT_LATENCY_NS, free_at_ns(stream));
    if (work->kind == SIM_KERNEL) {
        sim_take_turn(stream->context->physical, work);
    }
    work->end_ns = work->start_ns + work->duration_ns;
    occupy(stream, work->end_ns);
    sim_unlock();
    work->device = stream->context->ordinal;
    work->stream_id = stream->id;
    sim_report(work);
    if (work->effect) {
        work->effect(work);
    }
    return work->blocking ? wait_until(work->end_ns) : CUDA_SUCCESS;
}

CUresult do_cuStreamCreate(CUstream *out, unsigned flags) {
    SIM_REQUIRE(out);
    *out = new_stream(flags & CU_STREAM_NON_BLOCKING);
    return CUDA_SUCCESS;
}

CUresult do_cuStreamSynchronize(CUstream handle) {
    CUstream stream = sim_stream(handle);
    return sim_break_capture(stream) ? CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED
                                     : wait_until(drained_at_ns(stream));
}

CUresult do_cuStreamQuery(CUstream handle) {
    CUstream stream = sim_stream(handle);
    return sim_break_capture(stream) ? CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED
                                     : query(drained_at_ns(stream));
}

CUresult do_cuStreamWaitEvent(CUstream handle, CUevent event, unsigned flags) {
    (void)flags;
    if (!event) {
        return CUDA_ERROR_INVALID_HANDLE;
    }
    CUstream stream = sim_stream(handle);
    sim_lock();
    occupy(stream, event->end_ns);
    sim_unlock();
    return CUDA_SUCCESS;
}

CUresult do_cuEventCreate(CUevent *out, unsigned flags) {
    (void)flags;
    SIM_REQUIRE(out);
    *out = sim_new(sizeof **out);
    return CUDA_SUCCESS;
}

CUresult do_cuEventRecord(CUevent event, CUstream handle) {
    if (!event) {
        return CUDA_ERROR_INVALID_HANDLE;
    }
    event->end_ns = drained_at_ns(sim_stream(handle));
    return CUDA_SUCCESS;
}

CUresult do_cuEventSynchronize(CUevent event) {
    return event ? wait_until(event->end_ns) : CUDA_ERROR_INVALID_HANDLE;
}

CUresult do_cuEventQuery(CUevent event) {
    return event ? query(event->end_ns) : CUDA_ERROR_INVALID_HANDLE;
}

CUresult do_cuCtxSynchronize_v2(CUcontext context) {
    sim_lock();
    uint64_t end_ns = (context ? context : sim_context())->end_ns;
    sim_unlock();
    return wait_until(end_ns);
}

CUresult do_cuCtxSynchronize(void) {
    return do_cuCtxSynchronize_v2(NULL);
}
