#include "tools/analysis/host/process_table.h"

#include <math.h>
#include <string.h>

#include "tools/analysis/host/owners.h"

// Of start times in /proc, on x86-64 and on ARM.
#define TICK_NS 1e7

// The kernel lets NTP change the rate of a clock by no more than this.
#define MAX_DRIFT 500e-6

static struct gpui_host_process *add_host_process(struct gpui_process_table *process_table) {
    struct gpui_host_process *host_process = gpui_allocate(1, sizeof *host_process);
    *host_process = (struct gpui_host_process){.number = process_table->processes.count,
                                               .owner = host_process,
                                               .command = "",
                                               .label = "",
                                               .user = ""};
    *GPUI_APPEND(process_table->processes) = host_process;
    return host_process;
}

// The first process is the unnamed one, so 0 also serves for "none".
static uint64_t *identity_slot(struct gpui_process_table *process_table, uint64_t own_pid,
                               uint64_t start_ticks, uint64_t pid_namespace) {
    uint64_t key[] = {own_pid, start_ticks, pid_namespace};
    uint64_t *slot = gpui_lookup(&process_table->by_identity, key, 2 * sizeof *key);
    // Two containers may start their first processes in one tick. Not every sampler can tell.
    uint64_t known = process_table->processes.items[*slot]->pid_namespace;
    return known && pid_namespace && known != pid_namespace
               ? gpui_lookup(&process_table->by_identity, key, sizeof key)
               : slot;
}

static uint64_t *pid_slot(struct gpui_process_table *table, const struct gpui_process *viewer,
                          uint64_t pid) {
    uint64_t key[] = {viewer->header.pid_namespace, pid};
    return gpui_lookup(&table->by_pid, key, sizeof key);
}

static struct gpui_host_process *add_traced(struct gpui_process_table *process_table,
                                            struct gpui_process *process) {
    const struct gpui_header *header = &process->header;
    struct gpui_host_process *host_process = add_host_process(process_table);
    host_process->traced = process;
    host_process->pid = header->pid;
    host_process->command = gpui_shown_command(process);
    host_process->own_pid = header->pid;
    host_process->label = header->label;
    host_process->user = header->user;
    host_process->job = gpui_job_title(header->job);
    host_process->pid_namespace = header->pid_namespace;
    host_process->start_ticks = header->start_ticks;
    return host_process;
}

static void add_trace(struct gpui_process_table *process_table, struct gpui_process *process,
                      uint64_t job_namespace) {
    const struct gpui_header *header = &process->header;
    struct gpui_host_process *host_process = add_traced(process_table, process);
    bool addressable =
        header->pid_namespace == job_namespace || header->pid_namespace == GPUI_ROOT_PID_NAMESPACE;
    host_process->shell_pid = addressable ? header->pid : 0;
    host_process->shell_namespace = addressable ? header->pid_namespace : 0;
    uint64_t *slot =
        identity_slot(process_table, header->pid, header->start_ticks, header->pid_namespace);
    *slot = *slot ? *slot : host_process->number;
    *pid_slot(process_table, process, header->pid) = host_process->number;
    *GPUI_APPEND(process_table->traces) =
        (struct gpui_host_trace){.process = process, .host_process = host_process};
}

static int by_view_falling(const void *left, const void *right) {
    const struct gpui_host_trace *a = left;
    const struct gpui_host_trace *b = right;
    int order = GPUI_ORDER(b->host_process->pid_namespace == GPUI_ROOT_PID_NAMESPACE,
                           a->host_process->pid_namespace == GPUI_ROOT_PID_NAMESPACE);
    return order ? order : GPUI_ORDER(a->host_process->number, b->host_process->number);
}

static void name_host_process(const struct gpui_process_table *process_table,
                              const struct gpui_host_trace *trace,
                              const struct gpui_process_sample *sample,
                              struct gpui_host_process *host_process) {
    const struct gpui_names *names = &trace->process->names;
    uint64_t view = trace->host_process->pid_namespace;
    if (view == process_table->job->pid_namespace ||
        (view == GPUI_ROOT_PID_NAMESPACE && !host_process->shell_pid)) {
        host_process->shell_pid = (uint32_t)sample->pid;
        host_process->shell_namespace = view;
    }
    // A sampler of another user has only the program's name; and a process may call exec.
    if (!host_process->traced &&
        (!host_process->job || !(sample->flags & GPUI_PROCESS_IO_HIDDEN))) {
        host_process->command = gpui_text(names, sample->command);
        host_process->user = gpui_text(names, sample->user);
        host_process->job =
            host_process->job ? host_process->job : gpui_job_title(gpui_text(names, sample->job));
    }
    if (!host_process->traced && (!host_process->pid || host_process->shell_pid)) {
        host_process->pid =
            host_process->shell_pid ? host_process->shell_pid : (uint32_t)sample->pid;
    }
}

struct gpui_host_process *gpui_process_of_sample(struct gpui_process_table *process_table,
                                                 const struct gpui_host_trace *trace,
                                                 const struct gpui_process_sample *sample) {
    uint64_t own_pid = sample->own_pid ? sample->own_pid : sample->pid;
    uint64_t *slot =
        identity_slot(process_table, own_pid, sample->start_ticks, sample->pid_namespace);
    if (!*slot) {
        struct gpui_host_process *host_process = add_host_process(process_table);
        host_process->own_pid = (uint32_t)own_pid;
        host_process->pid_namespace = sample->pid_namespace;
        host_process->start_ticks = sample->start_ticks;
        name_host_process(process_table, trace, sample, host_process);
        *slot = host_process->number;
    }
    *pid_slot(process_table, trace->process, sample->pid) = *slot;
    return process_table->processes.items[*slot];
}

struct gpui_host_process *gpui_process_by_pid(const struct gpui_process_table *process_table,
                                              const struct gpui_host_trace *trace, uint64_t pid) {
    uint64_t key[] = {trace->process->header.pid_namespace, pid};
    uint32_t id = gpui_intern_find(&process_table->by_pid, key, sizeof key);
    return id ? process_table->processes.items[process_table->by_pid.entries[id - 1].value] : NULL;
}

struct gpui_host_process *gpui_process_of_trace(const struct gpui_process_table *process_table,
                                                const struct gpui_process *process) {
    for (size_t i = 0; i < process_table->traces.count; i++) {
        if (process_table->traces.items[i].process == process) {
            return process_table->traces.items[i].host_process;
        }
    }
    return process_table->unnamed;
}

struct gpui_host_process *gpui_process_of_rank(struct gpui_process_table *process_table,
                                               struct gpui_process *process) {
    struct gpui_host_process *host_process = gpui_process_of_trace(process_table, process);
    return host_process == process_table->unnamed ? add_traced(process_table, process)
                                                  : host_process;
}

uint64_t gpui_device_for(const struct gpui_profile *profile, const char *uuid, uint64_t address) {
    for (size_t i = 0; i < profile->devices.count; i++) {
        const struct gpui_device *device =
            gpui_device_of(&profile->process->names, profile->devices.items[i]);
        // An instance has a UUID of its own, and its card's address.
        if (strcmp(device->uuid, uuid) == 0 ||
            ((device->flags & GPUI_DEVICE_MIG) && address && device->address == address)) {
            return profile->devices.items[i];
        }
    }
    return 0;
}

// A pid that a sample mentions. Its process is known only once all samples have been read.
struct mention {
    const struct gpui_host_trace *trace;
    uint64_t pid;
    struct gpui_host_process *child; // of that pid; else the mention is NVML's
    double gpu_use_ns;
    bool under_mps;
};

struct reading {
    struct gpui_process_table *table;
    const struct gpui_profile *profile;
    struct gpui_interval span;
    GPUI_ARRAY(struct mention) mentions;
    struct gpui_word_index index;
    GPUI_ARRAY(double) sweep_ends_ns;
    // Start times are on the clock of the boot, which drifts from that of the traces. No process is
    // seen before it starts, so the one that was seen youngest tells how far that clock is ahead.
    double boot_lead_ns;
};

static struct mention *mention(struct reading *reading, const struct gpui_host_trace *trace,
                               uint64_t pid, struct gpui_host_process *child) {
    struct mention *found = GPUI_WORD_KEYED(reading->mentions, reading->index, pid,
                                            child ? child->number : 0, trace->host_process->number);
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
    name_host_process(reading->table, trace, sample, process);
    process->flags = (process->flags & ~(uint64_t)GPUI_PROCESS_FORKED) | sample->flags;
    if (!process->seen.end_ns || span.start_ns < process->seen.start_ns) {
        process->seen.start_ns = span.start_ns;
        process->first_end_ns = span.end_ns;
    }
    if (span.end_ns > process->seen.end_ns) {
        process->seen.end_ns = span.end_ns;
        process->last = *sample;
    }
    process->seen_on_core_ns += (double)sample->on_core_ns;
    process->on_core_ns +=
        (double)sample->on_core_ns *
        gpui_ratio((double)gpui_common_ns(span, reading->span), gpui_length_ns(span));
    process->has_run |= sample->on_core_ns > 0;
    note_start(reading, sample->start_ticks, span.end_ns);
    mention(reading, trace, sample->parent_pid, process);
}

static void note_signal(struct reading *reading, const struct gpui_host_trace *trace,
                        const struct gpui_signal *signal) {
    const struct gpui_client_signal *client = &signal->client;
    if (signal->type == GPUI_SIGNAL_HOST) {
        *GPUI_APPEND(reading->sweep_ends_ns) = (double)gpui_span_end(signal->span);
    }
    if ((signal->type != GPUI_SIGNAL_GPU_CLIENT && signal->type != GPUI_SIGNAL_GPU_USE) ||
        (client->flags & GPUI_GPU_FOREIGN_PIDS)) {
        return;
    }
    struct mention *found = mention(reading, trace, client->pid, NULL);
    uint64_t inside_ns = gpui_common_ns(gpui_interval_of(signal->span), reading->span);
    bool own_gpu = gpui_device_for(
        reading->profile, gpui_text(&trace->process->names, client->uuid), client->address);
    found->gpu_use_ns += own_gpu ? (double)inside_ns * (double)client->busy_percent / 100 : 0;
    found->under_mps |= (client->flags & GPUI_GPU_MPS) != 0;
}

static void read_trace(struct reading *reading, const struct gpui_host_trace *trace) {
    struct gpui_interval span = reading->span;
    note_start(reading, trace->process->header.start_ticks, trace->process->header.anchor_ns);
    struct gpui_cursor *cursor =
        gpui_cursor_open(trace->process, 1 << GPUI_HOST_PROCESS | 1 << GPUI_SIGNAL,
                         gpui_between(GPUI_LONGEST_SWEEP_NS, span.start_ns));
    gpui_cursor_look_back(cursor);
    for (const struct gpui_event *event; (event = gpui_cursor_next(cursor)) &&
                                         event->fields.span.start_ns < span.end_ns + GPUI_SECOND;) {
        if (event->kind == GPUI_HOST_PROCESS) {
            note_process(reading, trace, &event->fields.process);
        } else {
            note_signal(reading, trace, &event->fields.signal);
        }
    }
    gpui_cursor_close(cursor);
}

// An idle parent is described so seldom that a short cut of a run may have only its pid.
static struct gpui_host_process *add_unknown(struct gpui_process_table *table,
                                             const struct gpui_host_trace *trace, uint64_t pid,
                                             const char *user) {
    struct gpui_host_process *process = add_host_process(table);
    name_host_process(table, trace, &(struct gpui_process_sample){.pid = pid}, process);
    process->own_pid = (uint32_t)pid;
    process->user = user;
    *pid_slot(table, trace->process, pid) = process->number;
    return process;
}

struct gpui_host_process *gpui_process_of_epoch(struct gpui_process_table *table,
                                                const struct gpui_host_trace *trace,
                                                const struct gpui_epoch_neighbour *seen) {
    const char *command = gpui_text(&trace->process->names, seen->command);
    struct gpui_host_process *process = gpui_process_by_pid(table, trace, seen->pid);
    // Where the commands differ, the pid has been used again.
    if (!process || (!process->traced && command[0] && process->command[0] &&
                     strcmp(command, process->command) != 0)) {
        process = add_unknown(table, trace, seen->pid, "");
    }
    if (command[0] && !process->command[0]) {
        struct gpui_host_process *parent = gpui_process_by_pid(table, trace, seen->parent_pid);
        process->command = command;
        process->user = gpui_text(&trace->process->names, seen->user);
        process->only_waits |= seen->pid == 1 || gpui_is_shell(process);
        bool is_worker = parent && !parent->only_waits &&
                         (parent->owner->traced || parent->owner != parent ||
                          strcmp(parent->command, command) == 0);
        process->owner = is_worker && !process->above_job ? parent->owner : process->owner;
    }
    return process;
}

static void resolve(struct gpui_process_table *table, const struct mention *found) {
    struct gpui_host_process *process = gpui_process_by_pid(table, found->trace, found->pid);
    struct gpui_host_process *child = found->child;
    if (child && !child->parent && found->pid) {
        process = process ? process : add_unknown(table, found->trace, found->pid, child->user);
        child->parent =
            process != child && process->start_ticks <= child->start_ticks ? process : NULL;
    } else if (!child && process) {
        process->gpu_use_ns = fmax(process->gpu_use_ns, found->gpu_use_ns);
        process->under_mps |= found->under_mps;
    }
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

static int by_start(const void *left, const void *right) {
    const struct gpui_unseen_run *a = left;
    const struct gpui_unseen_run *b = right;
    return GPUI_ORDER(a->when.start_ns, b->when.start_ns);
}

static void find_unseen_runs(struct reading *reading) {
    struct gpui_process_table *table = reading->table;
    GPUI_SORT(reading->sweep_ends_ns, gpui_order_doubles);
    for (size_t i = 0; i < table->processes.count; i++) {
        const struct gpui_host_process *process = table->processes.items[i];
        if (process->has_run && !process->owner->only_waits &&
            gpui_is_neighbour(table, process->owner)) {
            gpui_add_unseen_runs(&table->unseen_runs, process,
                                 next_sweep_ns(reading, process->seen.end_ns));
        }
    }
    GPUI_SORT(table->unseen_runs, by_start);
}

gpui_processes gpui_find_neighbours(const struct gpui_process *process, const gpui_processes *run,
                                    struct gpui_interval span) {
    gpui_processes neighbours = {0};
    for (size_t i = 0; i < run->count; i++) {
        struct gpui_process *other = run->items[i];
        if (!gpui_same_process(process, other) && gpui_same_host(process, other) &&
            other->header.anchor_ns < span.end_ns && other->end_ns > span.start_ns) {
            *GPUI_APPEND(neighbours) = other;
        }
    }
    return neighbours;
}

struct gpui_process_table gpui_read_process_table(const struct gpui_profile *profile,
                                                  const gpui_processes *neighbours,
                                                  struct gpui_interval span) {
    struct gpui_process_table table = {0};
    struct reading reading = {
        .table = &table, .profile = profile, .span = span, .boot_lead_ns = -INFINITY};
    const struct gpui_header *header = &profile->process->header;
    table.unnamed = add_host_process(&table);
    add_trace(&table, profile->process, header->pid_namespace);
    struct gpui_host_trace own = table.traces.items[0];
    table.job = own.host_process;
    for (size_t i = 0; i < neighbours->count; i++) {
        add_trace(&table, neighbours->items[i], header->pid_namespace);
    }
    GPUI_SORT(table.traces, by_view_falling);
    for (size_t i = 0; i < table.traces.count; i++) {
        read_trace(&reading, &table.traces.items[i]);
    }
    mention(&reading, &own, header->parent_pid, table.job);
    for (size_t i = 0; i < reading.mentions.count; i++) {
        resolve(&table, &reading.mentions.items[i]);
    }
    find_births(&reading);
    gpui_find_owners(&table.processes, table.job, table.unnamed);
    find_unseen_runs(&reading);
    free(reading.mentions.items);
    free(reading.sweep_ends_ns.items);
    gpui_word_index_free(&reading.index);
    return table;
}

void gpui_process_table_free(struct gpui_process_table *process_table) {
    for (size_t i = 0; i < process_table->processes.count; i++) {
        free(process_table->processes.items[i]->job);
        free(process_table->processes.items[i]);
    }
    free(process_table->processes.items);
    free(process_table->traces.items);
    free(process_table->unseen_runs.items);
    gpui_intern_free(&process_table->by_identity);
    gpui_intern_free(&process_table->by_pid);
}
