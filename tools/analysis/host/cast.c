#include "tools/analysis/host/cast.h"

#include <math.h>
#include <string.h>

#include "common/system/clock.h"
#include "tools/analysis/host/owners.h"

// The sampler describes an idle process again within this long.
#define LOOK_BACK_NS (15 * GPUI_SECOND)

static struct gpui_actor *add_actor(struct gpui_cast *cast) {
    struct gpui_actor *actor = gpui_allocate(1, sizeof *actor);
    *actor = (struct gpui_actor){
        .number = cast->actors.count, .owner = actor, .command = "", .label = "", .user = ""};
    *GPUI_APPEND(cast->actors) = actor;
    return actor;
}

// The first actor is the unnamed one, so 0 also serves for "none".
static uint64_t *identity_slot(struct gpui_cast *cast, uint64_t own_pid, uint64_t start_ticks,
                               uint64_t pid_namespace) {
    uint64_t key[] = {own_pid, start_ticks, pid_namespace};
    uint64_t *slot = gpui_lookup(&cast->by_identity, key, 2 * sizeof *key);
    // Two containers may start their first processes in one tick. Not every sampler can tell.
    uint64_t known = cast->actors.items[*slot]->pid_namespace;
    return known && pid_namespace && known != pid_namespace
               ? gpui_lookup(&cast->by_identity, key, sizeof key)
               : slot;
}

static struct gpui_actor *add_traced(struct gpui_cast *cast, struct gpui_process *process) {
    const struct gpui_header *header = &process->header;
    struct gpui_actor *actor = add_actor(cast);
    actor->traced = process;
    actor->pid = header->pid;
    actor->command = gpui_shown_command(process);
    actor->own_pid = header->pid;
    actor->label = header->label;
    actor->user = header->user;
    actor->job = gpui_job_title(header->job);
    actor->pid_namespace = header->pid_namespace;
    actor->start_ticks = header->start_ticks;
    return actor;
}

static void add_witness(struct gpui_cast *cast, struct gpui_process *process,
                        uint64_t job_namespace) {
    const struct gpui_header *header = &process->header;
    struct gpui_actor *actor = add_traced(cast, process);
    bool addressable =
        header->pid_namespace == job_namespace || header->pid_namespace == GPUI_ROOT_PID_NAMESPACE;
    actor->shell_pid = addressable ? header->pid : 0;
    actor->shell_namespace = addressable ? header->pid_namespace : 0;
    uint64_t *slot = identity_slot(cast, header->pid, header->start_ticks, header->pid_namespace);
    *slot = *slot ? *slot : actor->number;
    *GPUI_APPEND(cast->witnesses) = (struct gpui_witness){.process = process, .actor = actor};
}

static int by_view_falling(const void *left, const void *right) {
    const struct gpui_witness *a = left;
    const struct gpui_witness *b = right;
    int order = GPUI_ORDER(b->actor->pid_namespace == GPUI_ROOT_PID_NAMESPACE,
                           a->actor->pid_namespace == GPUI_ROOT_PID_NAMESPACE);
    return order ? order : GPUI_ORDER(a->actor->number, b->actor->number);
}

static void name_actor(const struct gpui_cast *cast, const struct gpui_witness *witness,
                       const struct gpui_process_sample *sample, struct gpui_actor *actor) {
    const struct gpui_names *names = &witness->process->names;
    uint64_t view = witness->actor->pid_namespace;
    if (view == cast->job->pid_namespace ||
        (view == GPUI_ROOT_PID_NAMESPACE && !actor->shell_pid)) {
        actor->shell_pid = (uint32_t)sample->pid;
        actor->shell_namespace = view;
    }
    // A sampler of another user has only the program's name; and a process may call exec.
    if (!actor->traced && (!actor->job || !(sample->flags & GPUI_PROCESS_IO_HIDDEN))) {
        actor->command = gpui_text(names, sample->command);
        actor->user = gpui_text(names, sample->user);
        actor->job = actor->job ? actor->job : gpui_job_title(gpui_text(names, sample->job));
    }
    if (!actor->traced && (!actor->pid || actor->shell_pid)) {
        actor->pid = actor->shell_pid ? actor->shell_pid : (uint32_t)sample->pid;
    }
}

struct gpui_actor *gpui_cast_meet(struct gpui_cast *cast, struct gpui_witness *witness,
                                  const struct gpui_process_sample *sample) {
    uint64_t own_pid = sample->own_pid ? sample->own_pid : sample->pid;
    uint64_t *slot = identity_slot(cast, own_pid, sample->start_ticks, sample->pid_namespace);
    if (!*slot) {
        struct gpui_actor *actor = add_actor(cast);
        actor->own_pid = (uint32_t)own_pid;
        actor->pid_namespace = sample->pid_namespace;
        actor->start_ticks = sample->start_ticks;
        name_actor(cast, witness, sample, actor);
        *slot = actor->number;
    }
    *gpui_lookup(&witness->by_pid, &sample->pid, sizeof sample->pid) = *slot;
    return cast->actors.items[*slot];
}

struct gpui_actor *gpui_cast_find(const struct gpui_cast *cast, const struct gpui_witness *witness,
                                  uint64_t pid) {
    uint32_t id = gpui_intern_find(&witness->by_pid, &pid, sizeof pid);
    return id ? cast->actors.items[witness->by_pid.entries[id - 1].value] : NULL;
}

struct gpui_actor *gpui_cast_traced(const struct gpui_cast *cast,
                                    const struct gpui_process *process) {
    for (size_t i = 0; i < cast->witnesses.count; i++) {
        if (cast->witnesses.items[i].process == process) {
            return cast->witnesses.items[i].actor;
        }
    }
    return cast->unnamed;
}

struct gpui_actor *gpui_cast_rank(struct gpui_cast *cast, struct gpui_process *process) {
    struct gpui_actor *actor = gpui_cast_traced(cast, process);
    return actor == cast->unnamed ? add_traced(cast, process) : actor;
}

uint64_t gpui_device_for(const struct gpui_summary *summary, const char *uuid, uint64_t address) {
    for (size_t i = 0; i < summary->devices.count; i++) {
        const struct gpui_device *device =
            gpui_device_of(&summary->process->names, summary->devices.items[i]);
        // An instance has a UUID of its own, and its card's address.
        if (strcmp(device->uuid, uuid) == 0 ||
            ((device->flags & GPUI_DEVICE_MIG) && address && device->address == address)) {
            return summary->devices.items[i];
        }
    }
    return 0;
}

// Pids that are known only once all of a witness's samples have been read.
struct mention {
    uint64_t pid;
    struct gpui_actor *child; // of that pid; else the mention is NVML's
    struct gpui_activity use;
    bool under_mps;
};

struct mentions {
    GPUI_ARRAY(struct mention) list;
    struct gpui_intern index;
};

static struct mention *mention(struct mentions *mentions, uint64_t pid, struct gpui_actor *child) {
    uint64_t key[] = {pid, child ? child->number : 0};
    struct mention *found = GPUI_KEYED(mentions->list, mentions->index, key, sizeof key);
    found->pid = pid;
    found->child = child;
    return found;
}

static void note_process(struct gpui_cast *cast, struct gpui_witness *witness,
                         const struct gpui_process_sample *sample, struct mentions *mentions) {
    struct gpui_actor *actor = gpui_cast_meet(cast, witness, sample);
    name_actor(cast, witness, sample, actor);
    actor->flags = (actor->flags & ~(uint64_t)GPUI_PROCESS_FORKED) | sample->flags;
    actor->seen.start_ns = actor->seen.end_ns
                               ? gpui_min(actor->seen.start_ns, sample->span.start_ns)
                               : sample->span.start_ns;
    actor->seen.end_ns = gpui_max(actor->seen.end_ns, gpui_span_end(sample->span));
    actor->has_run |= sample->on_core_ns > 0;
    mention(mentions, sample->parent_pid, actor);
}

static void note_client(const struct gpui_summary *summary, const struct gpui_witness *witness,
                        const struct gpui_signal *signal, struct gpui_interval span,
                        struct mentions *mentions) {
    const struct gpui_client_signal *client = &signal->client;
    if ((signal->type != GPUI_SIGNAL_GPU_CLIENT && signal->type != GPUI_SIGNAL_GPU_USE) ||
        (client->flags & GPUI_GPU_FOREIGN_PIDS)) {
        return;
    }
    struct mention *found = mention(mentions, client->pid, NULL);
    uint64_t inside_ns = gpui_common_ns(gpui_interval_of(signal->span), span);
    bool own_gpu = gpui_device_for(summary, gpui_text(&witness->process->names, client->uuid),
                                   client->address);
    *(own_gpu ? &found->use.gpu_use_ns : &found->use.other_gpu_use_ns) +=
        (double)inside_ns * (double)client->busy_percent / 100;
    found->under_mps |= (client->flags & GPUI_GPU_MPS) != 0;
}

static void resolve(const struct gpui_cast *cast, const struct gpui_witness *witness,
                    const struct mention *found) {
    struct gpui_actor *actor = gpui_cast_find(cast, witness, found->pid);
    if (!actor) {
        return;
    }
    if (!found->child) {
        actor->activity.gpu_use_ns = fmax(actor->activity.gpu_use_ns, found->use.gpu_use_ns);
        actor->activity.other_gpu_use_ns =
            fmax(actor->activity.other_gpu_use_ns, found->use.other_gpu_use_ns);
        actor->under_mps |= found->under_mps;
    } else if (!found->child->parent && actor != found->child &&
               actor->start_ticks <= found->child->start_ticks) {
        found->child->parent = actor;
    }
}

static void hear(struct gpui_cast *cast, const struct gpui_summary *summary,
                 struct gpui_witness *witness, struct gpui_interval span) {
    for (size_t i = 0; i < cast->witnesses.count; i++) {
        const struct gpui_actor *traced = cast->witnesses.items[i].actor;
        uint64_t pid = traced->pid;
        if (traced->pid_namespace == witness->actor->pid_namespace) {
            *gpui_lookup(&witness->by_pid, &pid, sizeof pid) = traced->number;
        }
    }
    struct mentions mentions = {0};
    struct gpui_cursor *cursor =
        gpui_cursor_open(witness->process, 1 << GPUI_HOST_PROCESS | 1 << GPUI_SIGNAL,
                         gpui_between(LOOK_BACK_NS, span.start_ns));
    for (const struct gpui_event *event; (event = gpui_cursor_next(cursor)) &&
                                         event->fields.span.start_ns < span.end_ns + GPUI_SECOND;) {
        if (event->kind == GPUI_HOST_PROCESS) {
            note_process(cast, witness, &event->fields.process, &mentions);
        } else {
            note_client(summary, witness, &event->fields.signal, span, &mentions);
        }
    }
    gpui_cursor_close(cursor);
    for (size_t i = 0; i < mentions.list.count; i++) {
        resolve(cast, witness, &mentions.list.items[i]);
    }
    free(mentions.list.items);
    gpui_intern_free(&mentions.index);
}

struct gpui_cast gpui_gather_cast(const struct gpui_summary *summary,
                                  const gpui_processes *neighbours, struct gpui_interval span) {
    struct gpui_cast cast = {0};
    cast.unnamed = add_actor(&cast);
    uint64_t job_namespace = summary->process->header.pid_namespace;
    add_witness(&cast, summary->process, job_namespace);
    cast.job = cast.witnesses.items[0].actor;
    for (size_t i = 0; i < neighbours->count; i++) {
        add_witness(&cast, neighbours->items[i], job_namespace);
    }
    GPUI_SORT(cast.witnesses, by_view_falling);
    for (size_t i = 0; i < cast.witnesses.count; i++) {
        hear(&cast, summary, &cast.witnesses.items[i], span);
    }
    gpui_find_owners(&cast, span);
    return cast;
}

void gpui_cast_free(struct gpui_cast *cast) {
    for (size_t i = 0; i < cast->actors.count; i++) {
        free(cast->actors.items[i]->job);
        free(cast->actors.items[i]);
    }
    for (size_t i = 0; i < cast->witnesses.count; i++) {
        gpui_intern_free(&cast->witnesses.items[i].by_pid);
    }
    free(cast->actors.items);
    free(cast->witnesses.items);
    gpui_intern_free(&cast->by_identity);
}
