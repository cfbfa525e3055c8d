#include "tools/analysis/steps/sequence.h"

#include <string.h>

#include "tools/analysis/scan/calls.h"

// Copies are left out of lengths, since a prefetch thread makes them at its own pace; unless there
// are this many to a launch, when the launches may be only set-up.
enum {
    COPIES_PER_STRAY_LAUNCH = 16
};

static uint64_t signature_of(enum gpui_op op, uint64_t detail) {
    uint64_t parts[] = {op, detail};
    return gpui_hash(parts, sizeof parts) | 1;
}

uint64_t gpui_launch_signature(const char *kernel_name) {
    return signature_of(GPUI_OP_KERNEL, gpui_hash(kernel_name, strlen(kernel_name)));
}

struct gpui_sequence gpui_sequence_start(const struct gpui_profile *profile, bool busiest_thread) {
    size_t names = profile->process->names.texts.count;
    struct gpui_sequence sequence = {
        .profile = profile,
        .only_tid = busiest_thread && profile->threads.count ? profile->threads.items[0].tid : 0,
        .kernels = gpui_allocate(names, sizeof *sequence.kernels),
    };
    for (size_t i = 0; i < profile->kernels.rows.count; i++) {
        const struct gpui_row *row = &profile->kernels.rows.items[i];
        if (row->key < names) {
            sequence.kernels[row->key].device = row->device;
        }
    }
    return sequence;
}

bool gpui_sequence_counts(const struct gpui_sequence *sequence, enum gpui_op op) {
    const uint64_t *counts = sequence->profile->process->counts;
    bool launches = counts[GPUI_CALL_LAUNCH] * COPIES_PER_STRAY_LAUNCH > counts[GPUI_CALL_COPY];
    return gpui_op_kind(op) == GPUI_CALL_LAUNCH ||
           (gpui_op_kind(op) == GPUI_CALL_COPY && !launches);
}

// The same work on each of several devices in turn is one step, not several. On one of them a
// kernel keeps the signature that it has in a run on a single device.
static uint64_t kernel_signature(struct gpui_sequence *sequence, const struct gpui_call *call) {
    const struct gpui_names *names = &sequence->profile->process->names;
    struct gpui_known_kernel *kernel =
        &sequence->kernels[call->name < names->texts.count ? call->name : 0];
    if (!kernel->signature) {
        kernel->signature = gpui_launch_signature(gpui_text(names, call->name));
    }
    return call->device == kernel->device
               ? kernel->signature
               : signature_of(GPUI_OP_KERNEL, kernel->signature + call->device);
}

static uint64_t other_signature(const struct gpui_sequence *sequence, enum gpui_op op,
                                const struct gpui_call *call) {
    const struct gpui_profile *profile = sequence->profile;
    uint64_t device = call->destination_device ? call->destination_device : call->source_device;
    device = device ? device : call->device;
    bool on_first = profile->devices.count < 2 || device == profile->devices.items[0];
    return signature_of(op, (on_first ? 0 : device << 16) |
                                gpui_copy_key(call->source, call->destination));
}

uint64_t gpui_sequence_add(struct gpui_sequence *sequence, const struct gpui_call *call) {
    enum gpui_op op = gpui_op_of(sequence->profile->process, call);
    bool submits = gpui_call_submits(op, call);
    bool waits = gpui_call_waits(op, call);
    // Whether a poll has to loop depends on timing; that it ends in "ready" recurs.
    bool recurs = submits || waits || (op == GPUI_OP_POLL && !call->result);
    if ((sequence->only_tid && call->tid != sequence->only_tid) || !recurs) {
        return 0;
    }
    uint64_t signature = op == GPUI_OP_KERNEL ? kernel_signature(sequence, call)
                                              : other_signature(sequence, op, call);
    struct gpui_position *position = &sequence->position;
    if (submits && gpui_sequence_counts(sequence, op)) {
        position->length++;
        position->content += signature;
    }
    position->copies += gpui_op_kind(op) == GPUI_CALL_COPY;
    position->waits += waits;
    position->blocked_ns += gpui_call_blocked(op, call) ? call->span.duration_ns : 0;
    position->time_ns = call->span.start_ns;
    return signature;
}

void gpui_sequence_end(struct gpui_sequence *sequence) {
    free(sequence->kernels);
}
