// Walks the calling thread's stack with libunwind, or with libgcc where that is missing or unsafe.
#ifndef GPUI_STACKS_UNWINDER_H
#define GPUI_STACKS_UNWINDER_H

#include <stdbool.h>
#include <stdint.h>

// Chooses an unwinder, and says in the trace which and why.
void gpui_unwinder_start(void);

void gpui_unwinder_in_forked_child(void);

// How many libraries the process has unloaded; always 0 in a forked child, which must not ask.
uint64_t gpui_unwinder_count_unloads(void);

// libunwind remembers frames by their address, and must not meet other code there.
void gpui_unwinder_code_was_unloaded(void);

// Fills in return addresses, innermost first. Returns their number.
int gpui_unwind(void **frames, int max_frames);

#endif
