// Walks the calling thread's stack with libunwind, or with libgcc where that is missing or unsafe.
#ifndef GPUI_SOURCES_UNWINDER_H
#define GPUI_SOURCES_UNWINDER_H

#include <stdbool.h>

// Chooses an unwinder, and says in the trace which and why.
void gpui_unwinder_start(bool forked);

// Fills in return addresses, innermost first. Returns their number.
int gpui_unwind(void **frames, int max_frames);

#endif
