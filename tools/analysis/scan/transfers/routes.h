// Sums a process's copies by the link that they cross: bytes, time, and what ran beside them.
#ifndef GPUI_ANALYSIS_SCAN_TRANSFERS_ROUTES_H
#define GPUI_ANALYSIS_SCAN_TRANSFERS_ROUTES_H

#include "tools/analysis/scan/copies.h"
#include "tools/trace/process.h"
#include "tools/trace/word_index.h"

// Bytes and time of the copies that have GPU times.
struct gpui_flow {
    double bytes;
    double time_ns;
};

static inline double gpui_bytes_per_ns(struct gpui_flow flow) {
    return gpui_ratio(flow.bytes, flow.time_ns);
}

struct gpui_route {
    uint64_t device;
    enum gpui_direction direction; // GPUI_NO_CROSSING: to `peer`
    uint64_t peer;                 // 0: not known
    uint64_t copies;               // that the driver accepted
    uint64_t bytes;
    uint64_t failed;
    uint64_t asynchronous;
    uint64_t unwaited;
    struct gpui_flow timed;
    struct gpui_flow pinned; // these two: only copies large enough to fill the link
    struct gpui_flow pageable;
    double beside_copies_ns;
    double beside_kernels_ns; // on the same device
    uint64_t large_copies;
    uint64_t pageable_bytes; // by the calls, of the large ones
    double best_pageable_bytes_per_ns;
    bool through_host; // CUPTI showed a copy to the peer in two legs
};

typedef GPUI_MAP(struct gpui_route) gpui_routes;

// NULL for a memset, and for a copy that stays on the host or within a device. The address holds
// until the next new route.
struct gpui_route *gpui_route_of(gpui_routes *routes, enum gpui_op op,
                                 const struct gpui_call *call);

void gpui_route_add_call(struct gpui_route *route, enum gpui_op op, const struct gpui_call *call);
void gpui_route_add_work(struct gpui_route *route, const struct gpui_work *work);

// Whether it makes a large copy up and one down in most of this many steps.
bool gpui_copies_both_ways(const gpui_routes *routes, uint64_t steps);

// Over all devices.
struct gpui_flow gpui_pinned_flow(const gpui_routes *routes, enum gpui_direction direction);

#endif
