#include "tests/unit/support/script.h"

#include "tools/analysis/scan/calls.h"

enum {
    WORK_LANE = JOB_THREADS
};

struct gpui_call issue(struct thread *thread, enum gpui_api_id api, struct gpui_call call) {
    struct job *job = thread->job;
    call.span.start_ns = thread->now_ns;
    compute(thread, call.span.duration_ns ? call.span.duration_ns : CALL_NS);
    call.span.duration_ns = thread->now_ns - call.span.start_ns;
    call.correlation = job->options.light ? 0 : ++job->correlation;
    call.api = api;
    call.device = call.device ? call.device : thread->ordinal + 1;
    call.tid = job->trace->header.pid + thread->number;
    trace_event(job->trace, thread->number, gpui_op_kind(gpui_apis[api].op),
                (union gpui_fields){.call = call});
    return call;
}

uint64_t run_on_gpu(struct thread *thread, struct gpui_call call, uint64_t start_ns,
                    uint64_t work_ns) {
    bool copies = gpui_op_kind(gpui_apis[call.api].op) == GPUI_CALL_COPY;
    struct gpui_work work = {.span = {start_ns, work_ns},
                             .correlation = call.correlation,
                             .name = call.name,
                             .threads = gpui_threads_of(&call.shape),
                             .stream = call.stream,
                             .device = call.device};
    if (copies) {
        work.bytes = call.bytes;
        work.source = call.source;
        work.destination = call.destination;
    }
    if (!thread->job->options.light) {
        trace_event(thread->job->trace, WORK_LANE, copies ? GPUI_WORK_COPY : GPUI_WORK_KERNEL,
                    (union gpui_fields){.work = work});
    }
    return start_ns + work_ns;
}

struct gpui_call upload_on(uint64_t stream) {
    return (struct gpui_call){.stream = stream,
                              .bytes = BUFFER_BYTES,
                              .source = GPUI_MEMORY_PINNED,
                              .destination = GPUI_MEMORY_DEVICE,
                              .object = HOST_BUFFER,
                              .device_buffer = DEVICE_BUFFER};
}

struct gpui_call download_on(uint64_t stream) {
    struct gpui_call call = upload_on(stream);
    call.source = GPUI_MEMORY_DEVICE;
    call.destination = GPUI_MEMORY_PINNED;
    return call;
}

struct gpui_call kernel_on(struct thread *thread, uint64_t stream, const char *name) {
    return (struct gpui_call){.stream = stream,
                              .name = trace_text(thread->job->trace, name),
                              .shape = {{1, 1, 1}, {1, 1, 1}, 0}};
}

void synchronize_at(struct thread *thread, uint64_t stream, uint64_t done_ns) {
    uint64_t duration_ns = gpui_between(thread->now_ns, done_ns + LATENCY_NS);
    issue(thread, GPUI_API_cuStreamSynchronize,
          (struct gpui_call){.span.duration_ns = duration_ns, .stream = stream});
}

void run_and_wait(struct thread *thread, enum gpui_api_id api, struct gpui_call call,
                  uint64_t work_ns) {
    call = issue(thread, api, call);
    synchronize_at(thread, call.stream,
                   run_on_gpu(thread, call, thread->now_ns + LATENCY_NS, work_ns));
}
