#include "libgpuinterpose/cupti/turns.h"

#include "common/system/clock.h"

enum {
    MAX_CONTEXTS = 64
};

// A context with nothing to do still gets turns, of about 70 us.
#define SHORTEST_WORKING_TURN_NS (500 * GPUI_US)

// Longer than a round of a hundred rivals: the context then had no work.
#define LONGEST_ABSENCE_NS (250 * GPUI_MS)

static struct context {
    uint64_t entered_ns;
    uint64_t left_ns;
    uint64_t first_ns; // of the turns summed
    struct gpui_turns_signal sum;
} contexts[MAX_CONTEXTS];

void gpui_turns_note_context(uint32_t context, uint32_t device) {
    contexts[context % MAX_CONTEXTS].sum.device = (uint64_t)device + 1;
}

void gpui_turns_add(const struct gpui_cupti_switch *record) {
    struct context *context = &contexts[record->context % MAX_CONTEXTS];
    if (record->operation == GPUI_CUPTI_SWITCH_OUT) {
        context->left_ns = record->time_ns;
        return;
    }
    if (context->entered_ns && context->left_ns >= context->entered_ns + SHORTEST_WORKING_TURN_NS &&
        record->time_ns - context->left_ns < LONGEST_ABSENCE_NS) {
        context->first_ns = context->sum.count++ ? context->first_ns : context->entered_ns;
        context->sum.held_ns += context->left_ns - context->entered_ns;
        context->sum.away_ns += record->time_ns - context->left_ns;
    }
    context->entered_ns = record->time_ns;
}

void gpui_turns_write(struct gpui_writer *writer, uint64_t now_ns) {
    for (struct context *context = contexts; context < contexts + MAX_CONTEXTS; context++) {
        uint64_t length_ns = context->entered_ns - context->first_ns;
        if (context->sum.count && context->sum.device && length_ns < now_ns) {
            union gpui_fields fields = {
                .signal = {.span = {now_ns - length_ns, length_ns}, .type = GPUI_SIGNAL_TURNS}};
            fields.signal.turns = context->sum;
            gpui_write_event(writer, GPUI_SIGNAL, &fields);
        }
        context->sum = (struct gpui_turns_signal){.device = context->sum.device};
    }
}
