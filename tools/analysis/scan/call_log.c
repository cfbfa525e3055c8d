#include "tools/analysis/scan/call_log.h"

#include <string.h>

#include "tools/analysis/scan/copies.h"

enum {
    // Copies are no measure of work, since a prefetch thread makes them at its own pace; unless
    // there are this many to a launch, when the launches may be only set-up. So for allocations.
    CALLS_PER_STRAY_LAUNCH = 16,
    MANY_REFUSALS = 4,
};

// An allocator that is short of memory frees and maps thousands of pieces for each launch.
static bool is_often_refused(struct gpui_process *process) {
    size_t refusals = 0;
    struct gpui_cursor *cursor = gpui_cursor_open(process, 1 << GPUI_CALL_ALLOC, 0);
    for (const struct gpui_event *event;
         refusals < MANY_REFUSALS && (event = gpui_cursor_next(cursor));) {
        refusals += event->fields.call.result == GPUI_OUT_OF_MEMORY;
    }
    gpui_cursor_close(cursor);
    return refusals == MANY_REFUSALS;
}

struct gpui_call_log gpui_call_log_start(struct gpui_process *process,
                                         const struct gpui_windows_seen *windows) {
    uint64_t counts[GPUI_CALL_KINDS];
    for (unsigned kind = 0; kind < GPUI_CALL_KINDS; kind++) {
        counts[kind] = process->counts[kind] + windows->summarised[kind];
    }
    bool launches = counts[GPUI_CALL_LAUNCH] * CALLS_PER_STRAY_LAUNCH > counts[GPUI_CALL_COPY];
    enum gpui_kind unit = launches ? GPUI_CALL_LAUNCH : GPUI_CALL_COPY;
    bool allocates = counts[GPUI_CALL_ALLOC] > (counts[unit] + 1) * CALLS_PER_STRAY_LAUNCH &&
                     !(counts[unit] >= MANY_REFUSALS && is_often_refused(process));
    return (struct gpui_call_log){.unit = allocates ? GPUI_CALL_ALLOC : unit};
}

// Past the most, a kind is taken for the last. Only a damaged trace has so many.
GPUI_ALWAYS_INLINE uint64_t number_of(struct gpui_call_log *log, struct gpui_call_kind kind,
                                      uint64_t traits, uint64_t detail) {
    if (log->kinds.count == GPUI_MAX_LOGGED_KINDS) {
        return GPUI_MAX_LOGGED_KINDS - 1;
    }
    uint64_t number = gpui_word_number(&log->kinds.index, traits, kind.name, detail);
    if (number == log->kinds.count) {
        *GPUI_APPEND(log->kinds) = kind;
    }
    return number;
}

GPUI_ALWAYS_INLINE uint64_t kind_of_call(struct gpui_call_log *log, enum gpui_op op,
                                         const struct gpui_call *call) {
    struct gpui_call_kind kind = {.name = call->name,
                                  .device = call->device,
                                  .op = op,
                                  .submits = gpui_call_submits(op, call),
                                  .waits = gpui_call_waits(op, call),
                                  .counts = gpui_is_unit(log, op, call)};
    if (op != GPUI_OP_KERNEL) {
        uint64_t end = call->destination_device ? call->destination_device : call->source_device;
        kind.device = end ? end : kind.device;
        kind.name = gpui_copy_key(call->source, call->destination);
    }
    return number_of(log, kind, (uint64_t)op << 2 | (uint64_t)kind.submits << 1 | kind.waits,
                     kind.device);
}

uint64_t gpui_kind_of_call(struct gpui_call_log *log, enum gpui_op op,
                           const struct gpui_call *call) {
    return kind_of_call(log, op, call);
}

uint64_t gpui_run_kind(struct gpui_call_log *log, struct gpui_call_kind kind, uint64_t age) {
    return number_of(log, kind, ~((uint64_t)kind.stalls << 1 | kind.counts), age);
}

GPUI_ALWAYS_INLINE bool add_call(struct gpui_call_log *log, enum gpui_op op,
                                 const struct gpui_call *call) {
    bool counts = gpui_is_unit(log, op, call);
    // Whether a poll has to loop depends on timing; that it ends in "ready" recurs.
    bool recurs = counts || gpui_call_submits(op, call) || gpui_call_waits(op, call) ||
                  (op == GPUI_OP_POLL && !call->result);
    if (recurs) {
        gpui_log_entry(log, gpui_interval_of(call->span), kind_of_call(log, op, call), call->tid,
                       call->correlation);
        log->length += counts;
    }
    return counts;
}

bool gpui_call_log_add(struct gpui_call_log *log, enum gpui_op op, const struct gpui_call *call) {
    if (gpui_launches_kernel(op, call)) { // the same, in a copy of the code with all else left out
        return add_call(log, GPUI_OP_KERNEL, call);
    }
    return add_call(log, op, call);
}

static uint64_t signature_of(enum gpui_op op, uint64_t detail) {
    uint64_t parts[] = {op, detail};
    return gpui_hash(parts, sizeof parts) | 1;
}

uint64_t gpui_launch_signature(const char *kernel_name) {
    return signature_of(GPUI_OP_KERNEL, gpui_hash(kernel_name, strlen(kernel_name)));
}

// The same work on each of several devices in turn is one step, not several. On one of them a
// call keeps the signature that it has in a run on a single device.
static uint64_t sign(const struct gpui_names *names, const struct gpui_table *kernels,
                     const uint64_t *devices, size_t device_count,
                     const struct gpui_call_kind *kind) {
    if (kind->op != GPUI_OP_KERNEL) {
        bool on_first = device_count < 2 || kind->device == devices[0];
        return signature_of(kind->op, (on_first ? 0 : kind->device << 16) | kind->name);
    }
    uint64_t signature = gpui_launch_signature(gpui_text(names, kind->name));
    // A row has the device of its last launch.
    const struct gpui_row *row = GPUI_MAP_FIND(kernels->rows, kind->name, 0, 0);
    return device_count > 1 && row && row->device != kind->device
               ? signature_of(GPUI_OP_KERNEL, signature + kind->device)
               : signature;
}

void gpui_call_log_finish(struct gpui_call_log *log, const struct gpui_names *names,
                          const struct gpui_table *kernels, const uint64_t *devices,
                          size_t device_count) {
    for (size_t i = 0; i < log->kinds.count; i++) {
        log->kinds.items[i].signature =
            sign(names, kernels, devices, device_count, &log->kinds.items[i]);
    }
}

void gpui_call_log_free(struct gpui_call_log *log) {
    gpui_span_log_free(&log->calls);
    GPUI_MAP_FREE(log->kinds);
}
