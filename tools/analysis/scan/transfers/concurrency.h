// Measures how much of each route's time another copy, or a kernel on its device, ran too.
#ifndef GPUI_ANALYSIS_SCAN_TRANSFERS_CONCURRENCY_H
#define GPUI_ANALYSIS_SCAN_TRANSFERS_CONCURRENCY_H

#include "tools/analysis/scan/transfers/routes.h"

enum {
    GPUI_MAX_RUNNING_COPIES = 64
};

// All zeros is the start.
struct gpui_concurrency {
    uint64_t now_ns;
    uint64_t kernels_until_ns[GPUI_MAX_GPUS];
    struct gpui_running_copy {
        size_t route;
        uint64_t correlation;
        uint64_t end_ns;
    } copies[GPUI_MAX_RUNNING_COPIES];
    size_t count;
};

// Work comes in order of its start. `route` is that of a copy, and is NULL for a kernel or a graph.
void gpui_concurrency_add(struct gpui_concurrency *state, gpui_routes *routes,
                          const struct gpui_work *work, const struct gpui_route *route);

// Books the copies' time until then; UINT64_MAX at the end.
void gpui_concurrency_advance(struct gpui_concurrency *state, gpui_routes *routes, uint64_t to_ns);

#endif
