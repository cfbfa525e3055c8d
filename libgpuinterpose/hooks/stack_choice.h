// Chooses the calls that get a stack, and when to take it, so that stacks cost a step next to
// nothing.
#ifndef GPUI_HOOKS_STACK_CHOICE_H
#define GPUI_HOOKS_STACK_CHOICE_H

#include "libgpuinterpose/buffers/thread_recorder.h"

// A stack costs some microseconds, a small part of a call this slow.
#define GPUI_SLOW_CALL_NS (100 * GPUI_US)

struct gpui_stack_plan {
    uint64_t place; // of a wait, as its bit in slow_waits; 0: the call is no wait
    uint32_t stack; // if it was taken ahead
    bool first_of_its_api;
};

struct gpui_stack_plan gpui_plan_wait_stack(struct gpui_stack_sampling *sampling,
                                            bool first_of_its_api, const void *frame);

// Before the call. `frame` is an address in the wrapper's.
static inline struct gpui_stack_plan gpui_plan_stack(struct gpui_stack_sampling *sampling,
                                                     enum gpui_op op, bool first_of_its_api,
                                                     const void *frame) {
    if (op == GPUI_OP_SYNC || op == GPUI_OP_COPY) {
        return gpui_plan_wait_stack(sampling, first_of_its_api, frame);
    }
    sampling->calls_since_wait++;
    return (struct gpui_stack_plan){.first_of_its_api = first_of_its_api};
}

// After it, once it is described. `draw` is a random number.
void gpui_add_stack(struct gpui_stack_sampling *sampling, struct gpui_stack_plan plan,
                    uint32_t draw, struct gpui_call *call);

#endif
