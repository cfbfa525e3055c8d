// Writes the traces of training jobs that take turns on the GPUs of one host. The mix of records
// and their jitter follow recordings of PyTorch and Caffe. Prints how many events and launches it
// made.
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "common/format/calls.h"
#include "tests/trace_writer.h"

#define TURN_NS (2000 * GPUI_US)
#define SWITCH_NS (100 * GPUI_US)
#define SAMPLE_NS (20 * GPUI_MS)
#define SWEEP_NS (100 * GPUI_MS)

enum {
    FIRST_PID = 1000,
    NAMES = 150,
    LAUNCHES_A_STEP = 400,
    STACKS = 300,
    STACK_FRAMES = 20,
    THREADS = 2,
    STEPS_AN_ALLOCATION = 50,
    BATCH_BYTES = 4 << 20,
    CALL_LANE = 0,
    WORK_LANE,
    SAMPLE_LANE,
};

struct host {
    uint64_t processes;
    uint64_t per_gpu;
    bool light;
    uint64_t events; // these two: so far
    uint64_t launches;
};

struct job {
    struct host *host;
    struct trace *trace;
    uint64_t number;
    uint64_t random;
    uint64_t now_ns;
    uint64_t gpu_ns; // when its stream is next free
    uint64_t sampled_ns;
    uint64_t correlation;
    struct layer {
        uint64_t name;
        struct gpui_shape shape;
        uint64_t gap_ns;
        uint64_t run_ns;
        uint64_t before; // which call comes before its launch, if any
    } layers[LAUNCHES_A_STEP];
};

static uint64_t random_below(struct job *job, uint64_t limit) {
    job->random = job->random * UINT64_C(6364136223846793005) + 1442695040888963407U;
    return (job->random >> 32) * limit >> 32;
}

// Within a few percent as a rule, and now and then far longer.
static uint64_t jitter(struct job *job, uint64_t time_ns, uint64_t percent) {
    uint64_t spread_ns = time_ns * percent / 100 + 1;
    uint64_t tail_ns = random_below(job, 50) ? 0 : random_below(job, 10 * spread_ns);
    return time_ns + random_below(job, spread_ns) + random_below(job, spread_ns) + tail_ns;
}

static void emit(struct job *job, unsigned lane, unsigned kind, union gpui_fields fields) {
    trace_event(job->trace, lane, kind, fields);
    job->host->events++;
}

static void call(struct job *job, struct gpui_call made, uint64_t gap_ns, uint64_t time_ns) {
    made.span = (struct gpui_span){job->now_ns + jitter(job, gap_ns, 8), jitter(job, time_ns, 8)};
    made.device = 1;
    made.tid = job->trace->header.pid;
    if (time_ns > 100 * GPUI_US || !random_below(job, GPUI_STACK_SAMPLE_INTERVAL)) {
        made.stack = 1 + (made.name + made.api) % STACKS;
        made.flags = time_ns > 100 * GPUI_US ? 0 : GPUI_STACK_SAMPLED;
    }
    job->now_ns = gpui_span_end(made.span);
    emit(job, CALL_LANE, gpui_op_kind(gpui_apis[made.api].op), (union gpui_fields){.call = made});
}

// Work starts in one of the job's turns, and what does not fit goes on in the next.
static void run(struct job *job, unsigned kind, struct gpui_work work, uint64_t time_ns) {
    const struct host *host = job->host;
    uint64_t sharers =
        gpui_min(host->per_gpu, host->processes - job->number / host->per_gpu * host->per_gpu);
    uint64_t cycle_ns = sharers * (TURN_NS + SWITCH_NS);
    uint64_t start_ns = gpui_max(job->gpu_ns, job->now_ns) + jitter(job, 1000, 15);
    time_ns = jitter(job, time_ns, 2) / 32 * 32; // the GPU's clock has steps
    if (sharers > 1 && kind != GPUI_WORK_COPY) {
        uint64_t into_ns =
            (start_ns - job->number % host->per_gpu * (TURN_NS + SWITCH_NS)) % cycle_ns;
        start_ns += into_ns < TURN_NS ? 0 : cycle_ns - into_ns;
        time_ns += into_ns < TURN_NS && into_ns + time_ns > TURN_NS ? cycle_ns - TURN_NS : 0;
    }
    work.span = (struct gpui_span){start_ns, time_ns};
    work.correlation = job->correlation;
    work.stream = 7;
    work.device = 1;
    job->gpu_ns = start_ns + time_ns;
    if (!host->light) {
        emit(job, WORK_LANE, kind, (union gpui_fields){.work = work});
    }
}

static void submit(struct job *job, struct gpui_call made, uint64_t gap_ns, uint64_t time_ns) {
    made.stream = GPUI_STREAM_LEGACY;
    job->correlation++;
    made.correlation = job->host->light ? 0 : job->correlation;
    call(job, made, gap_ns, time_ns);
}

static void copy(struct job *job, uint64_t source, uint64_t destination, uint64_t bytes) {
    submit(job,
           (struct gpui_call){.api = source == GPUI_MEMORY_PINNED ? GPUI_API_cuMemcpyHtoDAsync_v2
                                                                  : GPUI_API_cuMemcpyDtoHAsync_v2,
                              .source = source,
                              .destination = destination,
                              .bytes = bytes,
                              .object = 0x7f3a00000000 + bytes},
           9000, 6000);
    run(job, GPUI_WORK_COPY,
        (struct gpui_work){.source = source, .destination = destination, .bytes = bytes},
        2000 + bytes / 25);
}

static void launch(struct job *job, const struct layer *layer) {
    if (layer->before < 3) {
        call(job,
             (struct gpui_call){.api = layer->before ? GPUI_API_cuEventRecord
                                                     : GPUI_API_cuKernelGetFunction,
                                .object = 0x55d200000000 + layer->name * 4096},
             1500, 300);
    } else if (layer->before == 3) {
        uint64_t bytes = layer->shape.grid[0] * 4;
        submit(job,
               (struct gpui_call){.api = GPUI_API_cuMemsetD8Async,
                                  .destination = GPUI_MEMORY_DEVICE,
                                  .bytes = bytes},
               2000, 2500);
        run(job, GPUI_WORK_MEMSET,
            (struct gpui_work){.destination = GPUI_MEMORY_DEVICE, .bytes = bytes}, 1200);
    }
    submit(job,
           (struct gpui_call){
               .api = GPUI_API_cuLaunchKernel, .name = layer->name, .shape = layer->shape},
           layer->gap_ns, 4000);
    run(job, GPUI_WORK_KERNEL,
        (struct gpui_work){.name = layer->name,
                           .threads =
                               layer->shape.grid[0] * layer->shape.grid[1] * layer->shape.block[0]},
        layer->run_ns);
    job->host->launches++;
}

// The first job samples the host too.
static void sweep(struct job *job, struct gpui_span span) {
    for (uint64_t pid = FIRST_PID; pid < FIRST_PID + job->host->processes; pid++) {
        struct gpui_process_sample sample = {.span = span,
                                             .pid = pid,
                                             .on_core_ns = jitter(job, span.duration_ns, 2),
                                             .resident_bytes = 1 << 30,
                                             .start_ticks = pid,
                                             .parent_pid = 1,
                                             .pid_namespace = GPUI_ROOT_PID_NAMESPACE,
                                             .command = trace_text(job->trace, "job")};
        emit(job, SAMPLE_LANE, GPUI_HOST_PROCESS, (union gpui_fields){.process = sample});
    }
    struct gpui_signal signal = {
        span, GPUI_SIGNAL_HOST,
        .host = {.cores = THREADS * job->host->processes,
                 .busy_ns = jitter(job, job->host->processes * span.duration_ns, 2)}};
    emit(job, SAMPLE_LANE, GPUI_SIGNAL, (union gpui_fields){.signal = signal});
}

static void sample(struct job *job) {
    for (; job->sampled_ns + SAMPLE_NS < job->now_ns; job->sampled_ns += SAMPLE_NS) {
        for (uint64_t i = 0; i < THREADS; i++) {
            struct gpui_thread_sample thread = {.span = {job->sampled_ns, SAMPLE_NS},
                                                .tid = job->trace->header.pid + i * 10000,
                                                .on_core_ns = i ? jitter(job, 100 * GPUI_US, 50)
                                                                : SAMPLE_NS - jitter(job, 5000, 50),
                                                .core = THREADS * job->number + i,
                                                .state = i ? 'S' : 'R',
                                                .name = trace_text(job->trace, "job")};
            emit(job, SAMPLE_LANE, GPUI_THREAD_SAMPLE, (union gpui_fields){.thread = thread});
        }
        if (!job->number && (job->sampled_ns + SAMPLE_NS) % SWEEP_NS == 0) {
            sweep(job, (struct gpui_span){job->sampled_ns + SAMPLE_NS - SWEEP_NS, SWEEP_NS});
        }
    }
}

static void step(struct job *job, uint64_t number) {
    if (number % STEPS_AN_ALLOCATION == 0) {
        call(job, (struct gpui_call){.api = GPUI_API_cuMemAlloc_v2, .bytes = BATCH_BYTES}, 5000,
             80000);
    }
    copy(job, GPUI_MEMORY_PINNED, GPUI_MEMORY_DEVICE, BATCH_BYTES);
    for (size_t i = 0; i < LAUNCHES_A_STEP; i++) {
        launch(job, &job->layers[i]);
    }
    copy(job, GPUI_MEMORY_DEVICE, GPUI_MEMORY_PINNED, 4);
    uint64_t wait_ns = gpui_between(job->now_ns, job->gpu_ns) + 8000;
    struct gpui_call sync = {.span = {job->now_ns + 500, wait_ns + random_below(job, 2000)},
                             .api = GPUI_API_cuStreamSynchronize,
                             .stack = 1,
                             .stream = GPUI_STREAM_LEGACY,
                             .device = 1,
                             .tid = job->trace->header.pid};
    emit(job, CALL_LANE, GPUI_CALL_SYNC, (union gpui_fields){.call = sync});
    job->now_ns = gpui_span_end(sync.span) + jitter(job, 200 * GPUI_US, 10);
    sample(job);
}

static void write_names(struct job *job) {
    uint8_t tail[GPUI_MAX_TAIL_BYTES] = {
        0xab, (uint8_t)(job->number / job->host->per_gpu), [GPUI_UUID_BYTES] = 'G'};
    trace_name(job->trace, GPUI_NAME_DEVICE, (struct gpui_name){.id = 1}, tail,
               GPUI_UUID_BYTES + 1);
    for (unsigned id = 0; id < GPUI_API_COUNT; id++) {
        const struct gpui_api *api = &gpui_apis[id];
        int size =
            snprintf((char *)tail, sizeof tail, "%s%c%s", api->name, '\0', api->runtime_name);
        trace_name(job->trace, GPUI_NAME_API, (struct gpui_name){id, api->op, 0}, tail,
                   (size_t)size);
    }
    for (uint64_t id = 1; id <= STACKS; id++) {
        size_t size = 0;
        for (uint64_t frame = 0; frame < STACK_FRAMES; frame++) {
            size += gpui_varint_put(tail + size, 0);
            size += gpui_varint_put(tail + size, 0x400000 + (id >> frame) * 64 + frame);
        }
        trace_name(job->trace, GPUI_NAME_STACK, (struct gpui_name){.id = id}, tail, size);
    }
}

// Most kernels are short and a few are long, from 2 to 150 us. One name has several shapes.
static void choose_layers(struct job *job) {
    for (struct layer *layer = job->layers; layer < job->layers + LAUNCHES_A_STEP; layer++) {
        uint64_t kernel = random_below(job, NAMES);
        char *name = gpui_format("_ZN2at6native29vectorized_elementwise_kernelILi%" PRIu64
                                 "ENS0_11FillFunctorIfEEEEviT0_",
                                 kernel);
        *layer = (struct layer){
            .name = trace_text(job->trace, name),
            .shape = {{1 + random_below(job, 2000), 1 + kernel % 3, 1},
                      {128U << kernel % 3, 1, 1},
                      kernel % 4 ? 0 : 4096 + kernel * 128},
            .gap_ns = 1000 + random_below(job, 12000),
            .run_ns = (uint64_t)(2000 * pow(75, pow((double)random_below(job, 1000) / 1000, 1.5))),
            .before = random_below(job, 12)};
        free(name);
    }
}

int main(int argc, char **argv) {
    if (argc != 6) {
        fputs("usage: tool_traces FOLDER EVENTS PROCESSES PROCESSES-A-GPU light|full\n", stderr);
        return GPUI_EXIT_ERROR;
    }
    struct host host = {.processes = gpui_max(1, strtoull(argv[3], NULL, 10)),
                        .per_gpu = gpui_max(1, strtoull(argv[4], NULL, 10)),
                        .light = strcmp(argv[5], "light") == 0};
    uint64_t share = strtoull(argv[2], NULL, 10) / host.processes;
    for (uint64_t number = 0; number < host.processes; number++) {
        struct job job = {.host = &host,
                          .trace = trace_create(argv[1], FIRST_PID + (uint32_t)number),
                          .number = number,
                          .random = number,
                          .now_ns = START_NS,
                          .sampled_ns = START_NS};
        job.trace->header.level = host.light ? GPUI_LEVEL_LIGHT : GPUI_LEVEL_FULL;
        write_names(&job);
        choose_layers(&job);
        for (uint64_t steps = 0, until = host.events + share; host.events < until; steps++) {
            step(&job, steps);
        }
        trace_finish(job.trace);
    }
    printf("%" PRIu64 " %" PRIu64 "\n", host.events, host.launches);
    return 0;
}
