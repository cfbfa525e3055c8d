// Spreads independent tasks over the cores that this process may use.
#ifndef GPUI_TRACE_WORKERS_H
#define GPUI_TRACE_WORKERS_H

#include <stddef.h>

enum {
    // Each may hold some 20 MB for the process that it analyses.
    GPUI_MAX_WORKERS = 8
};

// Returns when `task` has been called with each number below `count`, in any order.
void gpui_in_parallel(size_t count, void (*task)(void *context, size_t number), void *context);

#endif
