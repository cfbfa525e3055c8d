// Keeps the NVTX ranges that are open, and records each as it ends, if there is a trace by then.
// None of these changes errno. A NULL domain is the default one.
#ifndef GPUI_NVTX_RANGES_H
#define GPUI_NVTX_RANGES_H

#include "libgpuinterpose/nvtx/range_names.h"

// A pop ends the thread's latest range of that domain, if it has one.
void gpui_range_push(const struct gpui_range_name *domain, const struct gpui_range_name *name);
void gpui_range_pop(const struct gpui_range_name *domain);

// Any thread may end it. An id that is not open is ignored.
uint64_t gpui_range_start(const struct gpui_range_name *domain, const struct gpui_range_name *name);
void gpui_range_end(uint64_t id);

// Ends all that the calling thread has pushed.
void gpui_ranges_pop_all(void);

// In a forked child, whose ranges go on.
void gpui_ranges_after_fork(void);

#endif
