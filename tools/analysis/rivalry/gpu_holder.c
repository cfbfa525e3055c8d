#include "tools/analysis/rivalry/gpu_holder.h"

#include <string.h>

#include "tools/analysis/calls.h"
#include "tools/analysis/copies.h"

// A switch between processes takes up to about this long, during which no kernel is seen to run.
// It also bridges the gaps between a process's kernels, in which it keeps the GPU.
#define SWITCH_NS (200 * GPUI_US)

struct use {
    uint64_t start_ns;
    uint64_t end_ns;
    bool copy; // on a copy engine, which takes no turns with kernels
    bool guessed;
};

struct gpui_gpu_holder {
    struct gpui_process *process;
    uint64_t device;
    struct gpui_cursor *work;
    struct gpui_cursor *calls; // from where its GPU times end: all of a light trace
    bool launched;             // since its last wait
    struct use next;
    struct use latest_compute; // of those read, the one that ends last
    uint64_t copying_until_ns;
};

static bool read_work(struct gpui_gpu_holder *holder) {
    for (const struct gpui_event *event; (event = gpui_cursor_next(holder->work));) {
        const struct gpui_work *work = &event->fields.work;
        if (work->device == holder->device && work->span.duration_ns) {
            bool copy = event->kind == GPUI_WORK_COPY &&
                        !(gpui_is_on_device(work->source) && gpui_is_on_device(work->destination));
            holder->next =
                (struct use){work->span.start_ns, gpui_span_end(work->span), copy, false};
            return true;
        }
    }
    return false;
}

// Its kernels are surely outstanding while it launches them, and while it then waits.
static bool read_call(struct gpui_gpu_holder *holder) {
    for (const struct gpui_event *event; (event = gpui_cursor_next(holder->calls));) {
        const struct gpui_call *call = &event->fields.call;
        if (call->device != holder->device) {
            continue;
        }
        enum gpui_op op = gpui_op_of(holder->process, call);
        bool launches = event->kind == GPUI_CALL_LAUNCH && gpui_call_submits(op, call);
        if (launches || (holder->launched && gpui_call_waits(op, call))) {
            holder->launched = launches;
            holder->next =
                (struct use){call->span.start_ns, gpui_span_end(call->span), false, true};
            return true;
        }
    }
    return false;
}

static void read_next(struct gpui_gpu_holder *holder) {
    if (!read_work(holder) && !read_call(holder)) {
        holder->next.start_ns = UINT64_MAX;
    }
}

struct gpui_gpu_holder *gpui_gpu_holder_open(struct gpui_process *process, const char *uuid,
                                             uint64_t from_ns) {
    for (uint64_t device = 0; device < process->names.devices.count; device++) {
        if (strcmp(process->names.devices.items[device].uuid, uuid) == 0) {
            struct gpui_gpu_holder *holder = gpui_allocate(1, sizeof *holder);
            holder->process = process;
            holder->device = device;
            holder->work = gpui_cursor_open(process, GPUI_WORK_MASK, from_ns);
            holder->calls =
                gpui_cursor_open(process, GPUI_CALL_MASK, gpui_max(from_ns, process->work_end_ns));
            holder->launched = process->work_end_ns != 0;
            read_next(holder);
            return holder;
        }
    }
    return NULL;
}

static void add_compute(struct gpui_holding *holding, struct use use, uint64_t start_ns,
                        uint64_t end_ns, uint64_t *counted_until_ns) {
    uint64_t from_ns = gpui_max(*counted_until_ns, gpui_between(SWITCH_NS, use.start_ns));
    uint64_t held_ns = gpui_between(from_ns, gpui_min(end_ns, use.end_ns + SWITCH_NS));
    if (held_ns) {
        *counted_until_ns = from_ns + held_ns;
        holding->held_ns += held_ns;
        holding->guessed_ns += use.guessed ? held_ns : 0;
        bool nested = !use.guessed && use.start_ns >= start_ns && use.end_ns <= end_ns;
        holding->nested_ns += nested ? held_ns : 0;
    }
}

struct gpui_holding gpui_gpu_holder_during(struct gpui_gpu_holder *holder, uint64_t start_ns,
                                           uint64_t end_ns) {
    struct gpui_holding holding = {
        .copying_ns = gpui_between(start_ns, gpui_min(end_ns, holder->copying_until_ns))};
    uint64_t counted_until_ns = start_ns;
    add_compute(&holding, holder->latest_compute, start_ns, end_ns, &counted_until_ns);
    for (; holder->next.start_ns < end_ns + SWITCH_NS; read_next(holder)) {
        struct use use = holder->next;
        if (use.copy) {
            uint64_t from_ns = gpui_max(gpui_max(start_ns, use.start_ns), holder->copying_until_ns);
            holding.copying_ns += gpui_between(from_ns, gpui_min(end_ns, use.end_ns));
            holder->copying_until_ns = gpui_max(holder->copying_until_ns, use.end_ns);
        } else {
            add_compute(&holding, use, start_ns, end_ns, &counted_until_ns);
            if (use.end_ns > holder->latest_compute.end_ns) {
                holder->latest_compute = use;
            }
        }
    }
    return holding;
}

void gpui_gpu_holder_close(struct gpui_gpu_holder *holder) {
    gpui_cursor_close(holder->work);
    gpui_cursor_close(holder->calls);
    free(holder);
}
