#include "tools/analysis/host/process_table.h"

#include <string.h>

#include "common/system/job_ids.h"
#include "tools/trace/hosts.h"

static struct gpui_host_process *add_host_process(struct gpui_process_table *table) {
    struct gpui_host_process *host_process = gpui_allocate(1, sizeof *host_process);
    *host_process = (struct gpui_host_process){.number = table->processes.count,
                                               .owner = host_process,
                                               .command = "",
                                               .label = "",
                                               .user = "",
                                               .job = ""};
    *GPUI_APPEND(table->processes) = host_process;
    return host_process;
}

// The first process is the unnamed one, so 0 also serves for "none".
static uint64_t *identity_slot(struct gpui_process_table *table, uint64_t own_pid,
                               uint64_t start_ticks, uint64_t pid_namespace) {
    uint64_t *slot = GPUI_MAP_AT(table->by_identity, own_pid, start_ticks, 0);
    // Two containers may start their first processes in one tick. Not every sampler can tell.
    uint64_t known = table->processes.items[*slot]->pid_namespace;
    return known && pid_namespace && known != pid_namespace
               ? GPUI_MAP_AT(table->by_identity, own_pid, start_ticks, pid_namespace)
               : slot;
}

static size_t *pid_slot(struct gpui_process_table *table, const struct gpui_process *viewer,
                        uint64_t pid) {
    return GPUI_MAP_AT(table->by_pid, viewer->header.pid_namespace, pid, 0);
}

static struct gpui_host_process *add_traced(struct gpui_process_table *table,
                                            struct gpui_process *process) {
    const struct gpui_header *header = &process->header;
    struct gpui_host_process *host_process = add_host_process(table);
    host_process->traced = process;
    host_process->pid = header->pid;
    host_process->command = gpui_shown_command(process);
    host_process->own_pid = header->pid;
    host_process->label = header->label;
    host_process->user = header->user;
    host_process->job = header->job;
    host_process->pid_namespace = header->pid_namespace;
    host_process->start_ticks = header->start_ticks;
    return host_process;
}

static void add_trace(struct gpui_process_table *table, struct gpui_process *process,
                      uint64_t job_namespace) {
    const struct gpui_header *header = &process->header;
    struct gpui_host_process *host_process = add_traced(table, process);
    bool addressable =
        header->pid_namespace == job_namespace || header->pid_namespace == GPUI_ROOT_PID_NAMESPACE;
    host_process->shell_pid = addressable ? header->pid : 0;
    host_process->shell_namespace = addressable ? header->pid_namespace : 0;
    uint64_t *slot = identity_slot(table, header->pid, header->start_ticks, header->pid_namespace);
    *slot = *slot ? *slot : host_process->number;
    if (gpui_is_outside(process)) { // samples know it by its pid in its own namespace
        const struct gpui_outside *outside = process->outside;
        *identity_slot(table, outside->own_pid, header->start_ticks, 0) = host_process->number;
        *identity_slot(table, outside->own_pid, header->start_ticks, outside->pid_namespace) =
            host_process->number;
    }
    *pid_slot(table, process, header->pid) = host_process->number;
    *GPUI_APPEND(table->traces) =
        (struct gpui_host_trace){.process = process, .host_process = host_process};
}

// The service sees as much as a job on the host itself, but looks less often.
static int view_of(const struct gpui_host_trace *trace) {
    bool sees_host = trace->host_process->pid_namespace == GPUI_ROOT_PID_NAMESPACE;
    return 2 * sees_host + !gpui_is_host_recording(trace->process);
}

static int by_view_falling(const void *left, const void *right) {
    const struct gpui_host_trace *a = left;
    const struct gpui_host_trace *b = right;
    int order = GPUI_ORDER(view_of(b), view_of(a));
    return order ? order : GPUI_ORDER(a->host_process->number, b->host_process->number);
}

void gpui_name_host_process(const struct gpui_process_table *table,
                            const struct gpui_host_trace *trace,
                            const struct gpui_process_sample *sample,
                            struct gpui_host_process *host_process) {
    const struct gpui_names *names = &trace->process->names;
    uint64_t view = trace->host_process->pid_namespace;
    if (view == table->job->pid_namespace ||
        (view == GPUI_ROOT_PID_NAMESPACE && !host_process->shell_pid)) {
        host_process->shell_pid = (uint32_t)sample->pid;
        host_process->shell_namespace = view;
    }
    // A sampler of another user has only the program's name; and a process may call exec.
    if (!host_process->traced &&
        (!host_process->is_named || !(sample->flags & GPUI_PROCESS_IO_HIDDEN))) {
        host_process->command = gpui_text(names, sample->command);
        host_process->user = gpui_text(names, sample->user);
        host_process->job =
            host_process->is_named ? host_process->job : gpui_text(names, sample->job);
        host_process->is_named = true;
    }
    // From inside, a container cannot see its own name; nor can every sampler.
    const char *job = gpui_text(names, sample->job);
    if (gpui_is_job_name(job) && !gpui_is_job_name(host_process->job)) {
        host_process->job = job;
    }
    if (!host_process->traced && (!host_process->pid || host_process->shell_pid)) {
        host_process->pid =
            host_process->shell_pid ? host_process->shell_pid : (uint32_t)sample->pid;
    }
}

struct gpui_host_process *gpui_process_of_sample(struct gpui_process_table *table,
                                                 const struct gpui_host_trace *trace,
                                                 const struct gpui_process_sample *sample) {
    uint64_t own_pid = sample->own_pid ? sample->own_pid : sample->pid;
    uint64_t *slot = identity_slot(table, own_pid, sample->start_ticks, sample->pid_namespace);
    if (!*slot) {
        struct gpui_host_process *host_process = add_host_process(table);
        host_process->own_pid = (uint32_t)own_pid;
        host_process->pid_namespace = sample->pid_namespace;
        host_process->start_ticks = sample->start_ticks;
        gpui_name_host_process(table, trace, sample, host_process);
        *slot = host_process->number;
    }
    *pid_slot(table, trace->process, sample->pid) = *slot;
    return table->processes.items[*slot];
}

struct gpui_host_process *gpui_process_by_pid(const struct gpui_process_table *table,
                                              const struct gpui_host_trace *trace, uint64_t pid) {
    const size_t *number =
        GPUI_MAP_FIND(table->by_pid, trace->process->header.pid_namespace, pid, 0);
    return number ? table->processes.items[*number] : NULL;
}

struct gpui_host_process *gpui_process_of_rank(struct gpui_process_table *table,
                                               struct gpui_process *process) {
    for (size_t i = 0; i < table->traces.count; i++) {
        if (table->traces.items[i].process == process) {
            return table->traces.items[i].host_process;
        }
    }
    return add_traced(table, process);
}

struct gpui_host_process *gpui_process_of_thread(struct gpui_process_table *table, uint64_t tid,
                                                 const char *name) {
    size_t *number = GPUI_MAP_AT(table->by_tid, tid, 0, 0);
    if (!*number) {
        struct gpui_host_process *added = add_traced(table, table->job->traced);
        added->owner = table->job;
        added->tid = (uint32_t)tid;
        added->thread = name;
        *number = added->number;
    }
    struct gpui_host_process *thread = table->processes.items[*number];
    thread->thread = name[0] ? name : thread->thread;
    return thread;
}

// An instance has a UUID of its own, and its card's address.
bool gpui_is_on_card(const struct gpui_device *device, const char *uuid, uint64_t address) {
    return strcmp(device->uuid, uuid) == 0 ||
           ((device->flags & GPUI_DEVICE_MIG) && address && device->address == address);
}

uint64_t gpui_device_for(const struct gpui_profile *profile, const char *uuid, uint64_t address) {
    for (size_t i = 0; i < profile->devices.count; i++) {
        if (gpui_is_on_card(gpui_device_of(&profile->process->names, profile->devices.items[i]),
                            uuid, address)) {
            return profile->devices.items[i];
        }
    }
    return 0;
}

struct gpui_host_process *gpui_add_unknown_process(struct gpui_process_table *table,
                                                   const struct gpui_host_trace *trace,
                                                   uint64_t pid, const char *user) {
    struct gpui_host_process *process = add_host_process(table);
    gpui_name_host_process(table, trace, &(struct gpui_process_sample){.pid = pid}, process);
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
        process = gpui_add_unknown_process(table, trace, seen->pid, "");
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

gpui_processes gpui_find_neighbours(const struct gpui_process *process, struct gpui_interval span) {
    gpui_processes neighbours = {0};
    gpui_add_contemporaries(process, (struct gpui_window){span.start_ns, span.end_ns}, &neighbours);
    return neighbours;
}

struct gpui_process_table gpui_start_process_table(struct gpui_process *job,
                                                   const gpui_processes *neighbours) {
    struct gpui_process_table table = {0};
    table.unnamed = add_host_process(&table);
    add_trace(&table, job, job->header.pid_namespace);
    table.job = table.traces.items[0].host_process;
    for (size_t i = 0; i < neighbours->count; i++) {
        add_trace(&table, neighbours->items[i], job->header.pid_namespace);
    }
    GPUI_SORT(table.traces, by_view_falling);
    return table;
}

void gpui_process_table_free(struct gpui_process_table *table) {
    for (size_t i = 0; i < table->processes.count; i++) {
        free(table->processes.items[i]->gpu_periods.list.items);
        free(table->processes.items[i]);
    }
    free(table->processes.items);
    free(table->traces.items);
    free(table->unseen_runs.items);
    GPUI_MAP_FREE(table->by_identity);
    GPUI_MAP_FREE(table->by_pid);
    GPUI_MAP_FREE(table->by_tid);
}
