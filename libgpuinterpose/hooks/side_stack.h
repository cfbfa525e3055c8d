// Moves a hook to a stack of the library's where the program's is nearly full, or is a coroutine's
// whose size is unknown. The driver's call moves too, since CUPTI makes it need more.
#ifndef GPUI_HOOKS_SIDE_STACK_H
#define GPUI_HOOKS_SIDE_STACK_H

#include <stddef.h>
#include <stdint.h>

#include "libgpuinterpose/support/reentry.h"

// The part of this thread's stack that has enough below it. Empty until it is measured.
struct gpui_stack_range {
    uintptr_t start;
    size_t size_bytes;
};

extern GPUI_THREAD_LOCAL struct gpui_stack_range gpui_safe_stack;

__attribute__((always_inline)) static inline bool gpui_stack_has_room(void) {
    return (uintptr_t)__builtin_frame_address(0) - gpui_safe_stack.start <
           gpui_safe_stack.size_bytes;
}

// From now on, all of this thread's hooks move.
void gpui_distrust_own_stack(void);

// On this stack if it has room, or if no other can be had.
void gpui_run_with_room(void (*work)(void *context), void *context);

#endif
