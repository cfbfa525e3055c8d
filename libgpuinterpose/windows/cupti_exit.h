// Ends the opening's use of CUPTI, once and for good. Only finalising gives a launch its speed
// back, but that waits for the GPU while it blocks every launch, and spoils a capture. So it is
// done with no call under way, no capture open and no work unfinished, or not at all.
#ifndef GPUI_WINDOWS_CUPTI_EXIT_H
#define GPUI_WINDOWS_CUPTI_EXIT_H

#include <stdbool.h>
#include <stdint.h>

#include "libgpuinterpose/support/background.h"

// Holds the program's calls, if a try is due. gpui_try_cupti_exit must then follow.
bool gpui_begin_cupti_exit(void);

// On the library's thread. Returns whether CUPTI is done with; the calls may then still be held,
// for the caller to release. `stall_ns` gets the time for which the GPU was kept idle.
bool gpui_try_cupti_exit(const struct gpui_background *own_thread, uint64_t *stall_ns);

// Before a context may go.
void gpui_cupti_exit_leave_contexts(void);

void gpui_cupti_exit_forget(void);

#endif
