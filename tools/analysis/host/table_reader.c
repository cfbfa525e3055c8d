// Fills a process table from the samples of a host's traces.
#include "tools/analysis/host/process_table.h"

#include <math.h>

// Of start times in /proc, on x86-64 and on ARM.
#define TICK_NS 1e7

// The kernel lets NTP change the rate of a clock by no more than this.
#define MAX_DRIFT 500e-6

// A pid that a sample mentions. Its process is known only once all samples have been read.
struct mention {
    const struct gpui_host_trace *trace;
    uint64_t pid;
    struct gpui_host_process *child; // of that pid; else the mention is NVML's
    struct gpui_gpu_periods gpu_periods;
    bool under_mps;
    const char *starts;
};

struct reading {
    struct gpui_process_table *table;
    const struct gpui_profile *profile;
    struct gpui_interval span;
    GPUI_MAP(struct mention) mentions;
    GPUI_ARRAY(double) sweep_ends_ns;
    // Start times are on the clock of the boot, which drifts from that of the traces. No process is
    // seen before it starts, so the one that was seen youngest tells how far that clock is ahead.
    double boot_lead_ns;
};

static struct mention *mention(struct reading *reading, const struct gpui_host_trace *trace,
                               uint64_t pid, struct gpui_host_process *child) {
    struct mention *found = GPUI_MAP_AT(reading->mentions, (uintptr_t)trace, pid, (uintptr_t)child);
    found->trace = trace;
    found->pid = pid;
    found->child = child;
    return found;
}

static void note_start(struct reading *reading, uint64_t start_ticks, uint64_t seen_ns) {
    reading->boot_lead_ns =
        fmax(reading->boot_lead_ns, (double)start_ticks * TICK_NS - (double)seen_ns);
}

static void note_process(struct reading *reading, const struct gpui_host_trace *trace,
                         const struct gpui_process_sample *sample) {
    struct gpui_host_process *process = gpui_process_of_sample(reading->table, trace, sample);
    struct gpui_interval span = gpui_interval_of(sample->span);
    gpui_name_host_process(reading->table, trace, sample, process);
    process->flags = (process->flags & ~(uint64_t)GPUI_PROCESS_FORKED) | sample->flags;
    if (!process->seen.end_ns || span.start_ns < process->seen.start_ns) {
        process->seen.start_ns = span.start_ns;
        process->first_end_ns = span.end_ns;
        process->first_on_core_ns = (double)sample->on_core_ns;
    }
    if (span.end_ns > process->seen.end_ns) {
        process->seen.end_ns = span.end_ns;
        process->last = *sample;
    }
    process->seen_on_core_ns += (double)sample->on_core_ns;
    process->seen_system_ns += (double)sample->system_ns;
    double load = gpui_ratio((double)sample->on_core_ns, gpui_length_ns(span));
    double inside_ns = (double)gpui_common_ns(span, reading->span);
    process->on_core_ns += load * inside_ns;
    // A sample that only grazes the run may have all its load outside.
    bool is_active = load > GPUI_MIN_WORKING_CORE_SHARE &&
                     2 * inside_ns >= fmin(gpui_length_ns(span), gpui_length_ns(reading->span));
    process->active_ns += is_active ? inside_ns : 0;
    note_start(reading, sample->start_ticks, span.end_ns);
    mention(reading, trace, sample->parent_pid, process);
}

static void note_signal(struct reading *reading, const struct gpui_host_trace *trace,
                        const struct gpui_signal *signal) {
    const struct gpui_client_signal *client = &signal->client;
    if (signal->type == GPUI_SIGNAL_HOST) {
        *GPUI_APPEND(reading->sweep_ends_ns) = (double)gpui_span_end(signal->span);
    }
    if (signal->type == GPUI_SIGNAL_STARTER) {
        mention(reading, trace, signal->starter.pid, NULL)->starts =
            gpui_text(&trace->process->names, signal->starter.program);
    }
    if ((signal->type != GPUI_SIGNAL_GPU_CLIENT && signal->type != GPUI_SIGNAL_GPU_USE) ||
        (client->flags & GPUI_GPU_FOREIGN_PIDS)) {
        return;
    }
    struct mention *found = mention(reading, trace, client->pid, NULL);
    bool own_gpu = gpui_device_for(
        reading->profile, gpui_text(&trace->process->names, client->uuid), client->address);
    double share = own_gpu ? (double)client->busy_percent / 100 : 0;
    gpui_add_gpu_sample(&found->gpu_periods, gpui_interval_of(signal->span), share, reading->span);
    found->under_mps |= (client->flags & GPUI_GPU_MPS) != 0;
}

static void read_trace(struct reading *reading, struct gpui_host_trace *trace) {
    struct gpui_interval span = reading->span;
    note_start(reading, trace->process->header.start_ticks, trace->process->header.anchor_ns);
    struct gpui_cursor *cursor =
        gpui_cursor_open(trace->process, 1 << GPUI_HOST_PROCESS | 1 << GPUI_SIGNAL,
                         gpui_between(GPUI_LONGEST_SWEEP_NS, span.start_ns));
    gpui_cursor_look_back(cursor);
    for (const struct gpui_event *event; (event = gpui_cursor_next(cursor)) &&
                                         event->fields.span.start_ns < span.end_ns + GPUI_SECOND;) {
        uint64_t type = event->kind == GPUI_SIGNAL ? event->fields.signal.type : GPUI_SIGNAL_HOST;
        trace->samples_host |= event->fields.span.duration_ns && type != GPUI_SIGNAL_GROUP &&
                               type != GPUI_SIGNAL_TURNS && type != GPUI_SIGNAL_MEMORY;
        if (event->kind == GPUI_HOST_PROCESS) {
            note_process(reading, trace, &event->fields.process);
        } else {
            note_signal(reading, trace, &event->fields.signal);
        }
    }
    gpui_cursor_close(cursor);
}

static void resolve(struct gpui_process_table *table, struct mention *found) {
    struct gpui_host_process *process = gpui_process_by_pid(table, found->trace, found->pid);
    struct gpui_host_process *child = found->child;
    if (child && !child->parent && found->pid) {
        // An idle parent is described so seldom that a short cut of a run may have only its pid.
        process = process ? process
                          : gpui_add_unknown_process(table, found->trace, found->pid, child->user);
        child->parent =
            process != child && process->start_ticks <= child->start_ticks ? process : NULL;
    } else if (!child && process) {
        process->gpu_use_ns = fmax(process->gpu_use_ns, found->gpu_periods.use_ns);
        gpui_move_gpu_periods(&found->gpu_periods, &process->gpu_periods);
        if (process->gpu_use_ns > 0) {
            process->gpu_periods.on_core_ns = process->on_core_ns;
            process->gpu_periods.active_ns = process->active_ns;
        }
        process->under_mps |= found->under_mps;
        process->starts = found->starts ? found->starts : process->starts;
    }
    free(found->gpu_periods.list.items);
}

static void find_births(const struct reading *reading) {
    // The clocks begin together, so a lead a little below 0 only means that none was seen young.
    double lead_ns = fmax(reading->boot_lead_ns, -MAX_DRIFT * (double)reading->span.end_ns);
    lead_ns = lead_ns > -(double)GPUI_LONGEST_SWEEP_NS ? fmax(0, lead_ns) : lead_ns;
    for (size_t i = 0; i < reading->table->processes.count; i++) {
        struct gpui_host_process *process = reading->table->processes.items[i];
        double born_ns =
            process->start_ticks ? (double)process->start_ticks * TICK_NS - lead_ns : 0;
        process->born_ns = (uint64_t)fmax(0, fmin(born_ns, (double)INT64_MAX));
    }
}

static uint64_t next_sweep_ns(const struct reading *reading, uint64_t after_ns) {
    size_t low = 0;
    for (size_t high = reading->sweep_ends_ns.count; low < high;) {
        size_t middle = (low + high) / 2;
        bool is_later = reading->sweep_ends_ns.items[middle] > (double)after_ns;
        high = is_later ? middle : high;
        low = is_later ? low : middle + 1;
    }
    return low < reading->sweep_ends_ns.count ? (uint64_t)reading->sweep_ends_ns.items[low]
                                              : after_ns + GPUI_LONGEST_SWEEP_NS;
}

static void find_unseen_runs(struct reading *reading) {
    struct gpui_process_table *table = reading->table;
    GPUI_SORT(reading->sweep_ends_ns, gpui_order_doubles);
    for (size_t i = 0; i < table->processes.count; i++) {
        const struct gpui_host_process *process = table->processes.items[i];
        if (process->seen_on_core_ns > 0 && !process->owner->only_waits &&
            gpui_is_neighbour(table, process->owner)) {
            gpui_add_unseen_runs(&table->unseen_runs, process,
                                 next_sweep_ns(reading, process->seen.end_ns));
        }
    }
    GPUI_SORT(table->unseen_runs, gpui_order_starts);
}

struct gpui_process_table gpui_read_process_table(const struct gpui_profile *profile,
                                                  const gpui_processes *neighbours,
                                                  struct gpui_interval span) {
    struct gpui_process_table table = gpui_start_process_table(profile->process, neighbours);
    struct reading reading = {
        .table = &table, .profile = profile, .span = span, .boot_lead_ns = -INFINITY};
    for (size_t i = 0; i < table.traces.count; i++) {
        read_trace(&reading, &table.traces.items[i]);
    }
    for (size_t i = 0; i < table.traces.count; i++) { // a brief one may be in no sample
        const struct gpui_host_trace *trace = &table.traces.items[i];
        mention(&reading, trace, trace->process->header.parent_pid, trace->host_process);
    }
    for (size_t i = 0; i < reading.mentions.count; i++) {
        resolve(&table, &reading.mentions.items[i]);
    }
    find_births(&reading);
    gpui_find_owners(&table.processes, table.job, table.unnamed);
    for (size_t i = 0; i < table.processes.count; i++) {
        struct gpui_host_process *process = table.processes.items[i];
        gpui_settle_gpu_periods(&process->gpu_periods, span, gpui_spins_for_gpu(process));
    }
    gpui_find_loops(&table.processes);
    find_unseen_runs(&reading);
    GPUI_MAP_FREE(reading.mentions);
    free(reading.sweep_ends_ns.items);
    return table;
}
