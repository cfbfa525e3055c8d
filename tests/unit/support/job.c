#include "tests/unit/support/job.h"

#include "common/format/calls.h"

#define SAMPLE_NS (20 * GPUI_MS)

// The GPU switches between kernels this short, and in the middle of longer ones.
#define UNSPLIT_KERNEL_NS (50 * GPUI_US)

enum {
    WORK_LANE = JOB_THREADS,
    SAMPLE_LANE,
    FIRST_STREAM = 16,
    COPY_BYTES = 1 << 20,
};

enum activity {
    WORKING,
    CALLING,
    PREEMPTED_IN_CALL,
    SLEEPING,
};

static void write_names(struct trace *trace, const struct job_options *options) {
    for (uint8_t ordinal = 0; ordinal <= options->sees_next_gpu; ordinal++) {
        host_name_device(trace, ordinal, (uint8_t)(options->gpu + ordinal), options->gpu_flags);
    }
    for (unsigned id = 0; id < GPUI_API_COUNT; id++) {
        const struct gpui_api *api = &gpui_apis[id];
        char tail[256];
        int size = snprintf(tail, sizeof tail, "%s%c%s", api->name, '\0', api->runtime_name);
        trace_name(trace, GPUI_NAME_API, (struct gpui_name){id, api->op, 0}, tail, (size_t)size);
    }
}

static struct thread *add_thread(struct job *job, struct thread thread) {
    assert_true(job->thread_count < JOB_THREADS);
    thread.job = job;
    thread.number = job->thread_count++;
    thread.sample.span.start_ns = thread.now_ns;
    job->threads[thread.number] = thread;
    return &job->threads[thread.number];
}

struct thread *job_start(struct job_options options) {
    struct job *job = gpui_allocate(1, sizeof *job);
    job->options = options;
    job->trace = trace_start(options.run, options.pid);
    struct gpui_header *header = &job->trace->header;
    header->level = options.light ? GPUI_LEVEL_LIGHT : GPUI_LEVEL_FULL;
    header->flags = options.flags | (options.unsampled ? GPUI_NO_SCHEDSTAT : 0);
    if (options.in_container) {
        header->pid = 1;
        header->start_ticks = CONTAINERS_START_TICKS;
        header->pid_namespace = container_of(options.pid);
    }
    if (options.command) {
        snprintf(header->command, sizeof header->command, "%s", options.command);
    }
    write_names(job->trace, &options);
    return add_thread(
        job, (struct thread){.now_ns = START_NS, .core = options.core, .on_core = options.on_core});
}

struct thread *job_add_thread(struct thread *parent, uint64_t core, unsigned stream) {
    return add_thread(parent->job,
                      (struct thread){.now_ns = parent->now_ns, .core = core, .stream = stream});
}

static uint64_t tid_of(const struct thread *thread) {
    return thread->job->trace->header.pid + thread->number + thread->replaced * JOB_THREADS;
}

void job_replace_thread(struct thread *thread, uint64_t after_ns) {
    thread->replaced++;
    thread->now_ns += after_ns;
    thread->sample = (struct gpui_thread_sample){.span.start_ns = thread->now_ns};
}

static void name_lock(struct trace *trace, const struct lock *lock,
                      struct gpui_thread_sample *sample) {
    sample->lock = lock->kind;
    sample->lock_flags |= lock->flags;
    sample->wait = lock->wait ? lock->wait : GPUI_WAIT_PARTNER;
    sample->on = lock->on ? trace_text(trace, lock->on) : 0;
    sample->holder_pid = lock->holder.pid;
    sample->holder_tid = lock->holder.tid ? lock->holder.tid : lock->holder.pid;
}

static void write_holders(struct trace *trace, const struct lock *lock,
                          struct gpui_thread_sample waiter) {
    for (; lock && lock->holder.pid && waiter.holder_tid != trace->header.pid;
         lock = lock->holder.awaits) {
        const struct holder *holder = &lock->holder;
        uint64_t name = holder->name ? trace_text(trace, holder->name) : 0;
        waiter =
            (struct gpui_thread_sample){.span = waiter.span,
                                        .pid = holder->pid,
                                        .tid = waiter.holder_tid,
                                        .name = name,
                                        .stack = trace_stack(trace, holder->python_stack),
                                        .state = (uint8_t)(holder->state ? holder->state : 'R'),
                                        .wait = holder->wait,
                                        .lock_flags = GPUI_OF_HOLDER};
        if (holder->awaits) {
            name_lock(trace, holder->awaits, &waiter);
        }
        trace_event(trace, SAMPLE_LANE, GPUI_HOST_THREAD, (union gpui_fields){.thread = waiter});
        struct gpui_process_sample process = {.span.start_ns = gpui_span_end(waiter.span),
                                              .pid = holder->pid,
                                              .parent_pid =
                                                  holder->parent_pid ? holder->parent_pid : SHELL,
                                              .start_ticks = trace->header.start_ticks,
                                              .flags = holder->process_flags,
                                              .command = name};
        if (holder->name && holder->pid != trace->header.pid) {
            trace_event(trace, SAMPLE_LANE, GPUI_HOST_PROCESS,
                        (union gpui_fields){.process = process});
        }
    }
}

static void close_sample(struct thread *thread) {
    struct trace *trace = thread->job->trace;
    struct gpui_thread_sample *sample = &thread->sample;
    const char *allowed = thread->job->options.affinity;
    char affinity[24];
    snprintf(affinity, sizeof affinity, "%u", (unsigned)thread->core);
    sample->span.duration_ns = thread->now_ns - sample->span.start_ns;
    sample->tid = tid_of(thread);
    sample->core = thread->core;
    sample->affinity = trace_text(trace, allowed ? allowed : affinity);
    sample->pid = thread->worker_pid;
    sample->name = trace_text(trace, "job");
    sample->stack = trace_stack(trace, thread->python_stack);
    sample->python = thread->python;
    if (sample->span.duration_ns && !thread->job->options.unsampled) {
        if (thread->lock) {
            name_lock(trace, thread->lock, sample);
            write_holders(trace, thread->lock, *sample);
        }
        trace_event(trace, SAMPLE_LANE, GPUI_THREAD_SAMPLE, (union gpui_fields){.thread = *sample});
    }
    *sample = (struct gpui_thread_sample){.span.start_ns = thread->now_ns};
}

static void pass_time_for(struct thread *thread, uint64_t until_ns, enum activity activity,
                          enum gpui_wait wait, const char *on) {
    struct gpui_thread_sample *sample = &thread->sample;
    while (thread->now_ns < until_ns) {
        uint64_t due_ns = sample->span.start_ns + SAMPLE_NS;
        uint64_t end_ns = gpui_min(until_ns, due_ns);
        if (activity != SLEEPING) {
            uint64_t held_ns = activity == PREEMPTED_IN_CALL
                                   ? 0
                                   : turns_held_ns(thread->on_core, thread->now_ns, end_ns);
            sample->on_core_ns += held_ns;
            thread->on_core_ns += held_ns;
            sample->runnable_ns += end_ns - thread->now_ns - held_ns;
        }
        sample->state = activity == SLEEPING ? 'S' : 'R';
        sample->wait = wait;
        sample->on = on ? trace_text(thread->job->trace, on) : 0;
        sample->in_call = activity == CALLING || activity == PREEMPTED_IN_CALL;
        thread->now_ns = end_ns;
        if (end_ns == due_ns) {
            close_sample(thread);
        }
    }
}

static void pass_time(struct thread *thread, uint64_t until_ns, enum activity activity) {
    pass_time_for(thread, until_ns, activity, GPUI_WAIT_UNKNOWN, NULL);
}

static void write_turns(const struct job *job, uint64_t duration_ns) {
    struct turns turns = job->options.on_gpu;
    uint64_t held_ns = turns_held_ns(turns, START_NS, START_NS + duration_ns);
    union gpui_fields fields = {
        .signal = {.span = {START_NS, duration_ns}, .type = GPUI_SIGNAL_TURNS}};
    fields.signal.turns =
        (struct gpui_turns_signal){1, held_ns / turns.turn_ns, held_ns, duration_ns - held_ns};
    trace_event(job->trace, HOST_LANE, GPUI_SIGNAL, fields);
}

// The job is on its host too: as a process for each thread that is a worker, and one for the rest.
static void sample_own_host(const struct job *job, uint64_t duration_ns) {
    const struct job_options *options = &job->options;
    struct host host = *options->host;
    for (unsigned i = 0; i < job->thread_count; i++) {
        const struct thread *thread = &job->threads[i];
        host.own_loads[thread->core] += (double)thread->on_core_ns / (double)duration_ns;
        if (thread->worker_pid) {
            host_add(&host, (struct resident){.pid = thread->worker_pid,
                                              .parent_pid = options->pid,
                                              .flags = GPUI_PROCESS_FORKED});
        }
    }
    host_add(&host,
             (struct resident){.pid = options->pid,
                               .parent_pid = host.launcher_pid,
                               .in_container = options->in_container,
                               .is_sampler = true,
                               .has_context = true,
                               .gpu = options->gpu_flags & GPUI_DEVICE_MIG ? 0 : options->gpu,
                               .gpu_percent = host.own_gpu_percent,
                               .gpu_bytes = host.own_gpu_bytes});
    host_sample(&host, job->trace, duration_ns);
}

uint64_t job_finish(struct thread *thread) {
    struct job *job = thread->job;
    uint64_t duration_ns = elapsed_ns(thread);
    for (unsigned i = 0; i < job->thread_count; i++) {
        close_sample(&job->threads[i]);
    }
    if (job->options.sees_turns) {
        write_turns(job, duration_ns);
    }
    if (job->options.host) {
        sample_own_host(job, duration_ns);
    }
    trace_finish(job->trace);
    free(job);
    return duration_ns;
}

void compute(struct thread *thread, uint64_t work_ns) {
    pass_time(thread, turns_finish_ns(thread->on_core, thread->now_ns, work_ns), WORKING);
}

void sleep_for(struct thread *thread, uint64_t duration_ns) {
    pass_time(thread, thread->now_ns + duration_ns, SLEEPING);
}

void block_on(struct thread *thread, uint64_t duration_ns, enum gpui_wait wait, const char *on) {
    pass_time_for(thread, thread->now_ns + duration_ns, SLEEPING, wait, on);
}

void wait_for_lock(struct thread *thread, uint64_t duration_ns, const struct lock *lock) {
    thread->lock = lock;
    sleep_for(thread, duration_ns);
    thread->lock = NULL;
}

void read_file(struct thread *thread, uint64_t blocked_ns, uint64_t bytes) {
    thread->sample.asked_bytes += bytes;
    thread->sample.read_bytes += blocked_ns ? bytes : 0;
    block_on(thread, blocked_ns, GPUI_WAIT_STORAGE, JOBS_DISK);
}

void wait_for_thread(struct thread *thread, const struct thread *other) {
    pass_time_for(thread, other->now_ns, SLEEPING, GPUI_WAIT_PARTNER, NULL);
}

static struct stream *stream_of(struct thread *thread) {
    return &thread->job->streams[thread->stream];
}

// A call starts and returns only while its thread has a core.
static void run_until(struct thread *thread, uint64_t time_ns, enum activity activity) {
    time_ns = gpui_max(time_ns, thread->now_ns);
    pass_time(thread, turn_from(thread->on_core, time_ns).start_ns, activity);
}

static struct gpui_call enter(struct thread *thread, enum gpui_api_id api) {
    run_until(thread, thread->now_ns, WORKING);
    struct gpui_call call = {
        .span.start_ns = thread->now_ns,
        .correlation = thread->job->options.light ? 0 : ++thread->job->correlation,
        .api = api,
        .stack = trace_stack(thread->job->trace, thread->call_stack),
        .stream = FIRST_STREAM + thread->stream,
        .device = thread->ordinal + 1,
        .tid = tid_of(thread),
    };
    pass_time(thread, turns_finish_ns(thread->on_core, thread->now_ns, CALL_NS), CALLING);
    return call;
}

static void leave(struct thread *thread, struct gpui_call call) {
    call.span.duration_ns = thread->now_ns - call.span.start_ns;
    trace_event(thread->job->trace, thread->number, gpui_op_kind(gpui_apis[call.api].op),
                (union gpui_fields){.call = call});
}

static struct gpui_span schedule_kernel(struct turns turns, uint64_t ready_ns, uint64_t work_ns) {
    struct turn turn = turn_from(turns, ready_ns);
    if (work_ns <= UNSPLIT_KERNEL_NS && work_ns > turn.end_ns - turn.start_ns) {
        turn = turn_from(turns, turn.end_ns);
    }
    uint64_t end_ns = turns_finish_ns(turns, turn.start_ns, work_ns);
    return (struct gpui_span){turn.start_ns, end_ns - turn.start_ns};
}

static void submit(struct thread *thread, const struct gpui_call *call, enum gpui_kind kind,
                   uint64_t work_ns) {
    struct job *job = thread->job;
    struct stream *stream = stream_of(thread);
    uint64_t *slot_ns = &stream->ends_ns[stream->submitted++ % QUEUE_DEPTH];
    run_until(thread, *slot_ns, CALLING);
    struct gpui_span span = {gpui_max(thread->now_ns + LATENCY_NS, stream->done_ns), work_ns};
    if (kind == GPUI_WORK_KERNEL && !thread->ordinal) { // copies have an engine of their own
        span = schedule_kernel(job->options.on_gpu, span.start_ns, work_ns);
    }
    *slot_ns = stream->done_ns = gpui_span_end(span);
    struct gpui_work work = {
        .span = span,
        .correlation = call->correlation,
        .name = call->name,
        .threads = kind == GPUI_WORK_KERNEL,
        .bytes = call->bytes,
        .stream = call->stream,
        .source = call->source,
        .destination = call->destination,
        .device = call->device,
    };
    if (!job->options.light) {
        trace_event(job->trace, WORK_LANE, kind, (union gpui_fields){.work = work});
    }
}

static void wait_for_stream(struct thread *thread) {
    if (thread->job->options.sleeps_in_syncs) {
        pass_time(thread, stream_of(thread)->done_ns, SLEEPING);
    }
    run_until(thread, stream_of(thread)->done_ns + LATENCY_NS, CALLING);
}

void launch(struct thread *thread, const char *kernel, uint64_t work_ns) {
    struct gpui_call call = enter(thread, GPUI_API_cuLaunchKernel);
    call.name = trace_text(thread->job->trace, kernel);
    call.shape = (struct gpui_shape){{1, 1, 1}, {1, 1, 1}, 0};
    submit(thread, &call, GPUI_WORK_KERNEL, work_ns);
    leave(thread, call);
}

void launch_held_up(struct thread *thread, uint64_t until_ns, uint64_t work_ns) {
    struct gpui_call call = enter(thread, GPUI_API_cuLaunchKernel);
    call.name = trace_text(thread->job->trace, "work");
    call.shape = (struct gpui_shape){{1, 1, 1}, {1, 1, 1}, 0};
    run_until(thread, until_ns, CALLING);
    submit(thread, &call, GPUI_WORK_KERNEL, work_ns);
    leave(thread, call);
}

void launch_host_function(struct thread *thread, uint64_t work_ns) {
    struct stream *stream = stream_of(thread);
    leave(thread, enter(thread, GPUI_API_cuLaunchHostFunc));
    stream->done_ns = gpui_max(stream->done_ns, thread->now_ns) + work_ns;
}

void upload(struct thread *thread, uint64_t work_ns) {
    struct gpui_call call = enter(thread, GPUI_API_cuMemcpyHtoDAsync_v2);
    call.bytes = thread->copy_bytes ? thread->copy_bytes : COPY_BYTES;
    call.source = GPUI_MEMORY_PINNED;
    call.destination = GPUI_MEMORY_DEVICE;
    submit(thread, &call, GPUI_WORK_COPY, work_ns);
    leave(thread, call);
}

void download(struct thread *thread, uint64_t work_ns) {
    struct gpui_call call = enter(thread, GPUI_API_cuMemcpyDtoH_v2);
    call.bytes = thread->copy_bytes ? thread->copy_bytes : COPY_BYTES;
    call.source = GPUI_MEMORY_DEVICE;
    call.destination = GPUI_MEMORY_PAGEABLE;
    submit(thread, &call, GPUI_WORK_COPY, work_ns);
    wait_for_stream(thread);
    leave(thread, call);
}

void allocate(struct thread *thread, uint64_t work_ns) {
    struct gpui_call call = enter(thread, GPUI_API_cuMemAlloc_v2);
    pass_time(thread, turns_finish_ns(thread->on_core, thread->now_ns, work_ns - CALL_NS), CALLING);
    leave(thread, call);
}

void synchronize_preempted(struct thread *thread, uint64_t preempted_ns) {
    struct gpui_call call = enter(thread, GPUI_API_cuStreamSynchronize);
    pass_time(thread, thread->now_ns + preempted_ns, PREEMPTED_IN_CALL);
    wait_for_stream(thread);
    leave(thread, call);
}

void synchronize(struct thread *thread) {
    synchronize_preempted(thread, 0);
}

void poll_until_done(struct thread *thread) {
    struct gpui_call call = enter(thread, GPUI_API_cuStreamQuery);
    wait_for_stream(thread);
    call.count = (thread->now_ns - call.span.start_ns) / CALL_NS;
    leave(thread, call);
}

void plain_step(struct thread *thread, const char *kernel, int launches, uint64_t work_ns) {
    for (int i = 0; i < launches; i++) {
        launch(thread, kernel, work_ns);
    }
    synchronize(thread);
}
