// Walks the calling thread's stack with libunwind, or with libgcc where that is missing or unsafe.
#ifndef GPUI_STACKS_UNWINDER_H
#define GPUI_STACKS_UNWINDER_H

#include <stdbool.h>
#include <stdint.h>

// Chooses an unwinder, and says in the trace which and why.
void gpui_unwinder_start(void);

// Walks and checks are made only between these two. False: not now, since a thread is forking.
bool gpui_unwinder_enter(void);
void gpui_unwinder_leave(void);

// A child forked during a walk would inherit the loader's lock, and hang at its first dlopen.
void gpui_unwinder_before_fork(void);
void gpui_unwinder_after_fork(bool in_child);

// How many libraries the process has unloaded; always 0 in a forked child, which must not ask.
uint64_t gpui_unwinder_count_unloads(void);

// libunwind remembers frames by their address, and must not meet other code there.
void gpui_unwinder_code_was_unloaded(void);

// Fills in return addresses, innermost first. Returns their number.
int gpui_unwind(void **frames, int max_frames);

#endif
