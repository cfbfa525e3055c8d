#include "tests/unit/support/host.h"

#include <string.h>

#define SWEEP_NS (100 * GPUI_MS)
#define TICK_NS (10 * GPUI_MS)

enum {
    RECORDER = 60,
    INSTANCE_MARK = 0x80, // sets a MIG instance's UUID apart from its card's
};

struct sweep {
    const struct host *host;
    struct trace *trace;
    struct gpui_span span;
    bool in_container;
    double loads[HOST_CORES];
    double unseen_load;
    uint64_t threads;
};

void host_add(struct host *host, struct resident resident) {
    size_t count = 0;
    while (host->residents[count].pid) {
        count++;
        assert_true(count < HOST_RESIDENTS - 1);
    }
    host->residents[count] = resident;
}

static uint64_t address_of(uint8_t card) {
    return gpui_pci_address(0, card + 1U, 0);
}

void host_name_device(struct trace *trace, uint8_t ordinal, uint8_t gpu, uint64_t flags) {
    bool instance = flags & GPUI_DEVICE_MIG;
    const uint8_t tail[GPUI_UUID_BYTES + 1] = {
        0xab, gpu, instance ? INSTANCE_MARK : 0, [GPUI_UUID_BYTES] = 'G'};
    struct gpui_name name = {ordinal + 1U, flags, address_of(instance ? 0 : gpu)};
    trace_name(trace, GPUI_NAME_DEVICE, name, tail, sizeof tail);
}

const char *gpu_uuid(uint8_t gpu) {
    return unit_defer(free, gpui_format("GPU-ab%02x0000-0000-0000-0000-000000000000", gpu));
}

static uint64_t text(const struct sweep *sweep, const char *given, const char *otherwise) {
    return given || otherwise ? trace_text(sweep->trace, given ? given : otherwise) : 0;
}

static uint64_t in_sweep(uint64_t per_second) {
    return per_second / (GPUI_SECOND / SWEEP_NS);
}

static uint64_t time_of(double load) {
    return (uint64_t)(load * (double)SWEEP_NS);
}

static bool is_alive(const struct sweep *sweep, const struct resident *resident) {
    uint64_t at_ns = sweep->span.start_ns - START_NS;
    return at_ns >= resident->from_ns && (!resident->until_ns || at_ns < resident->until_ns);
}

static bool is_busy(const struct sweep *sweep, const struct resident *resident) {
    uint64_t at_ns = sweep->span.start_ns - START_NS;
    return is_alive(sweep, resident) &&
           (!resident->phase_ns || at_ns / resident->phase_ns % 2 == 0);
}

static void write_signal(const struct sweep *sweep, struct gpui_signal signal) {
    signal.span = sweep->span;
    trace_event(sweep->trace, HOST_LANE, GPUI_SIGNAL, (union gpui_fields){.signal = signal});
}

static double load_of(const struct sweep *sweep, const struct resident *resident) {
    double load = is_busy(sweep, resident) ? resident->load * (resident->more_threads + 1) : 0;
    for (size_t core = 0; resident->is_sampler && core < HOST_CORES; core++) {
        load += sweep->host->own_loads[core];
    }
    return load;
}

// One that is there throughout is old, and started as its trace would have it.
static uint64_t start_ticks_of(const struct resident *resident) {
    return resident->from_ns || resident->until_ns ? (START_NS + resident->from_ns) / TICK_NS
                                                   : resident->pid;
}

static void write_process(const struct sweep *sweep, const struct resident *resident) {
    bool busy = is_busy(sweep, resident);
    bool hides_io = resident->user != NULL;
    bool reads = busy && resident->bytes_per_second;
    uint32_t parent_pid = resident->parent_pid ? resident->parent_pid : SHELL;
    struct gpui_process_sample sample = {
        .span = sweep->span,
        .pid = sweep->in_container ? 1 : resident->pid,
        .own_pid = resident->in_container ? 1 : resident->pid,
        .parent_pid = sweep->in_container || resident->pid == 1 ? 0 : parent_pid,
        .start_ticks = resident->in_container ? CONTAINERS_START_TICKS : start_ticks_of(resident),
        .pid_namespace =
            resident->in_container ? container_of(resident->pid) : GPUI_ROOT_PID_NAMESPACE,
        .on_core_ns = time_of(load_of(sweep, resident)),
        .system_ns = busy ? time_of(resident->system_load) : 0,
        .read_bytes = reads && !hides_io ? in_sweep(resident->bytes_per_second) : 0,
        .resident_bytes = resident->resident_bytes,
        .flags = resident->flags | (hides_io ? GPUI_PROCESS_IO_HIDDEN : 0U) |
                 (reads ? GPUI_PROCESS_BLOCKED : 0U),
        .disk = reads && !hides_io ? text(sweep, resident->disk, NULL) : 0,
        .command = text(sweep, resident->command, "other"),
        .user = text(sweep, resident->user, "me"),
        .job = text(sweep, resident->job, NULL),
    };
    trace_event(sweep->trace, HOST_LANE, GPUI_HOST_PROCESS, (union gpui_fields){.process = sample});
}

static void sample_resident(struct sweep *sweep, const struct resident *resident) {
    bool seen = !sweep->in_container || resident->is_sampler;
    if (seen && is_alive(sweep, resident)) {
        write_process(sweep, resident);
    }
    for (unsigned i = 0;
         resident->load > 0 && is_busy(sweep, resident) && i <= resident->more_threads; i++) {
        struct gpui_thread_sample sample = {.span = sweep->span,
                                            .pid = resident->pid,
                                            .tid = resident->pid + i,
                                            .on_core_ns = time_of(resident->load),
                                            .core = resident->core + i,
                                            .state = 'R',
                                            .affinity = text(sweep, "0-7", NULL)};
        sweep->loads[sample.core] += resident->load;
        sweep->unseen_load += seen ? 0 : resident->load;
        sweep->threads++;
        if (seen) {
            trace_event(sweep->trace, HOST_LANE, GPUI_HOST_THREAD,
                        (union gpui_fields){.thread = sample});
        }
    }
}

static void sample_cores(const struct sweep *sweep) {
    struct gpui_host_signal host = {.cores = HOST_CORES,
                                    .unseen_ns = time_of(sweep->unseen_load),
                                    .runnable_threads = sweep->threads,
                                    .available_bytes = 1000 * MB,
                                    .reclaimed_bytes = in_sweep(sweep->host->reclaimed_bytes),
                                    .probe_ns = sweep->host->probe_ns};
    for (size_t core = 0; core < HOST_CORES; core++) {
        double load = sweep->loads[core] + sweep->host->own_loads[core];
        host.busy_ns += time_of(load);
        host.runnable_threads += sweep->host->own_loads[core] > 0;
        host.idle_cores[0] |= (uint64_t)(load < 0.1) << core;
    }
    write_signal(sweep, (struct gpui_signal){.type = GPUI_SIGNAL_HOST, .host = host});
}

static void sample_disk(const struct sweep *sweep, const char *name, uint64_t bytes_per_second) {
    struct gpui_signal signal = {.type = GPUI_SIGNAL_DISK};
    for (const struct resident *resident = sweep->host->residents; resident->pid; resident++) {
        if (resident->disk && strcmp(resident->disk, name) == 0 && is_busy(sweep, resident)) {
            bytes_per_second += resident->bytes_per_second;
        }
    }
    signal.disk =
        (struct gpui_disk_signal){text(sweep, name, NULL), in_sweep(bytes_per_second), 0, SWEEP_NS};
    if (bytes_per_second) {
        write_signal(sweep, signal);
    }
}

static bool is_client(const struct sweep *sweep, const struct resident *resident, uint8_t gpu) {
    return resident->has_context && resident->gpu == gpu && is_alive(sweep, resident);
}

// In a container, NVML lists every client, by its pid on the host.
static void sample_card(const struct sweep *sweep, uint8_t gpu) {
    const struct card *card = &sweep->host->cards[gpu];
    uint64_t uuid = text(sweep, gpu_uuid(gpu), NULL);
    uint64_t flags = sweep->in_container ? GPUI_GPU_FOREIGN_PIDS : 0;
    struct gpui_signal signal = {.type = GPUI_SIGNAL_GPU};
    signal.gpu =
        (struct gpui_gpu_signal){.uuid = uuid,
                                 .address = address_of(gpu),
                                 .flags = flags | GPUI_GPU_CLIENTS_LISTED | GPUI_GPU_USE_LISTED,
                                 .clock_mhz = card->clock_mhz ? card->clock_mhz : TOP_MHZ,
                                 .highest_clock_mhz = TOP_MHZ,
                                 .clock_reasons = card->clock_reasons,
                                 .busy_percent = card->busy_percent,
                                 .celsius = card->celsius,
                                 .memory_bytes = CARD_BYTES};
    if (card->hot_at_ns && sweep->span.start_ns == START_NS + card->hot_at_ns) {
        signal.gpu.clock_reasons |= GPUI_CLOCK_HEAT;
    }
    for (const struct resident *resident = sweep->host->residents; resident->pid; resident++) {
        signal.gpu.used_bytes += is_client(sweep, resident, gpu) ? resident->gpu_bytes : 0;
    }
    write_signal(sweep, signal);
    for (const struct resident *resident = sweep->host->residents; resident->pid; resident++) {
        if (!is_client(sweep, resident, gpu) || resident->is_unlisted) {
            continue;
        }
        signal = (struct gpui_signal){.type = GPUI_SIGNAL_GPU_CLIENT};
        signal.client = (struct gpui_client_signal){.uuid = uuid,
                                                    .address = address_of(gpu),
                                                    .flags = flags,
                                                    .pid = resident->pid,
                                                    .memory_bytes = resident->gpu_bytes};
        write_signal(sweep, signal);
        if (resident->gpu_percent && is_busy(sweep, resident) &&
            (!resident->gpu_until_ns || sweep->span.start_ns < START_NS + resident->gpu_until_ns)) {
            signal.type = GPUI_SIGNAL_GPU_USE;
            signal.client.busy_percent = resident->gpu_percent;
            write_signal(sweep, signal);
        }
    }
}

static void sample_group(const struct sweep *sweep) {
    struct gpui_signal signal = {.type = GPUI_SIGNAL_GROUP};
    struct gpui_group_signal *group = &signal.group;
    *group = sweep->host->group;
    group->granted_cores = text(sweep, sweep->host->granted_cores, "0-7");
    group->quota_group = text(sweep, "/limited", NULL);
    group->siblings = text(sweep, sweep->host->siblings, NULL);
    group->throttled_periods = in_sweep(group->throttled_periods);
    group->throttled_ns = in_sweep(group->throttled_ns);
    group->memory_stall_ns = in_sweep(group->memory_stall_ns);
    write_signal(sweep, signal);
}

void host_sample(const struct host *host, struct trace *trace, uint64_t duration_ns) {
    for (uint64_t at_ns = host->from_ns; at_ns < duration_ns; at_ns += SWEEP_NS) {
        struct sweep sweep = {.host = host,
                              .trace = trace,
                              .span = {START_NS + at_ns, SWEEP_NS},
                              .in_container =
                                  trace->header.pid_namespace != GPUI_ROOT_PID_NAMESPACE};
        sample_resident(&sweep, &(struct resident){.pid = 1, .command = "init"});
        sample_resident(&sweep, &(struct resident){.pid = SHELL, .parent_pid = 1, .command = "sh"});
        for (const struct resident *resident = host->residents; resident->pid; resident++) {
            sample_resident(&sweep, resident);
        }
        sample_cores(&sweep);
        sample_disk(&sweep, JOBS_DISK, host->own_bytes_per_second);
        sample_disk(&sweep, OTHER_DISK, 0);
        for (uint8_t gpu = 0; !host->lacks_nvml && gpu < HOST_GPUS; gpu++) {
            sample_card(&sweep, gpu);
        }
        sample_group(&sweep);
    }
}

void host_record(const struct host *host, const char *run, uint64_t duration_ns) {
    struct trace *trace = trace_start(run, RECORDER);
    trace->header.flags = GPUI_HOST_ONLY;
    host_sample(host, trace, duration_ns);
    trace_finish(trace);
}
