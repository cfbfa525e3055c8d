#include "tools/analysis/host/process_table.h"

#include <math.h>
#include <string.h>

#include "common/system/clock.h"
#include "tools/analysis/host/owners.h"

// The sampler describes an idle process again within this long.
#define LOOK_BACK_NS (15 * GPUI_SECOND)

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
                                                 struct gpui_host_trace *trace,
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
    *gpui_lookup(&trace->by_pid, &sample->pid, sizeof sample->pid) = *slot;
    return process_table->processes.items[*slot];
}

struct gpui_host_process *gpui_process_by_pid(const struct gpui_process_table *process_table,
                                              const struct gpui_host_trace *trace, uint64_t pid) {
    uint32_t id = gpui_intern_find(&trace->by_pid, &pid, sizeof pid);
    return id ? process_table->processes.items[trace->by_pid.entries[id - 1].value] : NULL;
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

// Pids that are known only once all of a trace's samples have been read.
struct mention {
    uint64_t pid;
    struct gpui_host_process *child; // of that pid; else the mention is NVML's
    double gpu_use_ns;
    bool under_mps;
};

struct mentions {
    GPUI_ARRAY(struct mention) list;
    struct gpui_intern index;
};

static struct mention *mention(struct mentions *mentions, uint64_t pid,
                               struct gpui_host_process *child) {
    uint64_t key[] = {pid, child ? child->number : 0};
    struct mention *found = GPUI_KEYED(mentions->list, mentions->index, key, sizeof key);
    found->pid = pid;
    found->child = child;
    return found;
}

static void note_process(struct gpui_process_table *process_table, struct gpui_host_trace *trace,
                         const struct gpui_process_sample *sample, struct mentions *mentions) {
    struct gpui_host_process *host_process = gpui_process_of_sample(process_table, trace, sample);
    name_host_process(process_table, trace, sample, host_process);
    host_process->flags = (host_process->flags & ~(uint64_t)GPUI_PROCESS_FORKED) | sample->flags;
    host_process->seen.start_ns = host_process->seen.end_ns
                                      ? gpui_min(host_process->seen.start_ns, sample->span.start_ns)
                                      : sample->span.start_ns;
    host_process->seen.end_ns = gpui_max(host_process->seen.end_ns, gpui_span_end(sample->span));
    host_process->on_core_ns += (double)sample->on_core_ns;
    host_process->has_run |= sample->on_core_ns > 0;
    mention(mentions, sample->parent_pid, host_process);
}

static void note_client(const struct gpui_profile *profile, const struct gpui_host_trace *trace,
                        const struct gpui_signal *signal, struct gpui_interval span,
                        struct mentions *mentions) {
    const struct gpui_client_signal *client = &signal->client;
    if ((signal->type != GPUI_SIGNAL_GPU_CLIENT && signal->type != GPUI_SIGNAL_GPU_USE) ||
        (client->flags & GPUI_GPU_FOREIGN_PIDS)) {
        return;
    }
    struct mention *found = mention(mentions, client->pid, NULL);
    uint64_t inside_ns = gpui_common_ns(gpui_interval_of(signal->span), span);
    bool own_gpu =
        gpui_device_for(profile, gpui_text(&trace->process->names, client->uuid), client->address);
    found->gpu_use_ns += own_gpu ? (double)inside_ns * (double)client->busy_percent / 100 : 0;
    found->under_mps |= (client->flags & GPUI_GPU_MPS) != 0;
}

static void resolve(const struct gpui_process_table *process_table,
                    const struct gpui_host_trace *trace, const struct mention *found) {
    struct gpui_host_process *host_process = gpui_process_by_pid(process_table, trace, found->pid);
    if (!host_process) {
        return;
    }
    if (!found->child) {
        host_process->gpu_use_ns = fmax(host_process->gpu_use_ns, found->gpu_use_ns);
        host_process->under_mps |= found->under_mps;
    } else if (!found->child->parent && host_process != found->child &&
               host_process->start_ticks <= found->child->start_ticks) {
        found->child->parent = host_process;
    }
}

static void read_trace(struct gpui_process_table *process_table, const struct gpui_profile *profile,
                       struct gpui_host_trace *trace, struct gpui_interval span) {
    for (size_t i = 0; i < process_table->traces.count; i++) {
        const struct gpui_host_process *traced = process_table->traces.items[i].host_process;
        uint64_t pid = traced->pid;
        if (traced->pid_namespace == trace->host_process->pid_namespace) {
            *gpui_lookup(&trace->by_pid, &pid, sizeof pid) = traced->number;
        }
    }
    struct mentions mentions = {0};
    struct gpui_cursor *cursor =
        gpui_cursor_open(trace->process, 1 << GPUI_HOST_PROCESS | 1 << GPUI_SIGNAL,
                         gpui_between(LOOK_BACK_NS, span.start_ns));
    for (const struct gpui_event *event; (event = gpui_cursor_next(cursor)) &&
                                         event->fields.span.start_ns < span.end_ns + GPUI_SECOND;) {
        if (event->kind == GPUI_HOST_PROCESS) {
            note_process(process_table, trace, &event->fields.process, &mentions);
        } else {
            note_client(profile, trace, &event->fields.signal, span, &mentions);
        }
    }
    gpui_cursor_close(cursor);
    for (size_t i = 0; i < mentions.list.count; i++) {
        resolve(process_table, trace, &mentions.list.items[i]);
    }
    free(mentions.list.items);
    gpui_intern_free(&mentions.index);
}

struct gpui_process_table gpui_read_process_table(const struct gpui_profile *profile,
                                                  const gpui_processes *neighbours,
                                                  struct gpui_interval span) {
    struct gpui_process_table process_table = {0};
    process_table.unnamed = add_host_process(&process_table);
    uint64_t job_namespace = profile->process->header.pid_namespace;
    add_trace(&process_table, profile->process, job_namespace);
    process_table.job = process_table.traces.items[0].host_process;
    for (size_t i = 0; i < neighbours->count; i++) {
        add_trace(&process_table, neighbours->items[i], job_namespace);
    }
    GPUI_SORT(process_table.traces, by_view_falling);
    for (size_t i = 0; i < process_table.traces.count; i++) {
        read_trace(&process_table, profile, &process_table.traces.items[i], span);
    }
    gpui_find_owners(&process_table, span);
    return process_table;
}

void gpui_process_table_free(struct gpui_process_table *process_table) {
    for (size_t i = 0; i < process_table->processes.count; i++) {
        free(process_table->processes.items[i]->job);
        free(process_table->processes.items[i]);
    }
    for (size_t i = 0; i < process_table->traces.count; i++) {
        gpui_intern_free(&process_table->traces.items[i].by_pid);
    }
    free(process_table->processes.items);
    free(process_table->traces.items);
    gpui_intern_free(&process_table->by_identity);
}
