#include "tools/analysis/scan/transfers/routes.h"

#include <math.h>

static bool is_gpu_memory(uint64_t memory) {
    return gpui_is_on_device(memory) || memory == GPUI_MEMORY_MANAGED;
}

struct gpui_route *gpui_route_of(gpui_routes *routes, enum gpui_op op,
                                 const struct gpui_call *call) {
    struct gpui_route wanted = {.device = call->source_device};
    if (op == GPUI_OP_MEMSET || (call->flags & GPUI_CAPTURED)) {
        return NULL;
    }
    if (call->destination == GPUI_MEMORY_PEER) {
        wanted.peer = call->destination_device;
    } else if (gpui_is_on_host(call->source) && is_gpu_memory(call->destination)) {
        wanted = (struct gpui_route){.device = call->destination_device, .direction = GPUI_UPLOAD};
    } else if (gpui_is_on_host(call->destination) && is_gpu_memory(call->source)) {
        wanted.direction = GPUI_DOWNLOAD;
    } else {
        return NULL;
    }
    wanted.device = wanted.device ? wanted.device : call->device;
    if (wanted.peer == wanted.device && wanted.direction == GPUI_NO_CROSSING) {
        return NULL;
    }
    size_t known = routes->count;
    struct gpui_route *route = GPUI_MAP_AT(*routes, wanted.device, wanted.direction, wanted.peer);
    if (routes->count > known) {
        *route = wanted;
    }
    return route;
}

void gpui_route_add_call(struct gpui_route *route, enum gpui_op op, const struct gpui_call *call) {
    if (call->result) {
        route->failed++;
        return;
    }
    route->copies++;
    route->bytes += call->bytes;
    route->large_copies += call->bytes >= GPUI_MIN_LINK_BYTES;
    route->asynchronous += op == GPUI_OP_COPY_ASYNC;
    if (gpui_is_pageable(call->source, call->destination) && call->bytes >= GPUI_MIN_LINK_BYTES) {
        route->pageable_bytes += call->bytes;
        route->best_pageable_bytes_per_ns =
            fmax(route->best_pageable_bytes_per_ns,
                 gpui_ratio((double)call->bytes, (double)call->span.duration_ns));
    }
}

static void add(struct gpui_flow *flow, uint64_t bytes, const struct gpui_work *work) {
    flow->bytes += (double)bytes;
    flow->time_ns += (double)work->span.duration_ns;
}

void gpui_route_add_work(struct gpui_route *route, const struct gpui_work *work) {
    if (route->direction == GPUI_NO_CROSSING) {
        route->through_host |= gpui_direction_of(work) != GPUI_NO_CROSSING;
        add(&route->timed, gpui_direction_of(work) == GPUI_UPLOAD ? 0 : work->bytes, work);
        return;
    }
    add(&route->timed, work->bytes, work);
    if (gpui_fills_link(work)) {
        add(gpui_is_pageable(work->source, work->destination) ? &route->pageable : &route->pinned,
            work->bytes, work);
    }
}

bool gpui_copies_both_ways(const gpui_routes *routes, uint64_t steps) {
    uint64_t copies[GPUI_DIRECTIONS] = {0};
    for (size_t i = 0; i < routes->count; i++) {
        copies[routes->items[i].direction] += routes->items[i].large_copies;
    }
    return gpui_min(copies[GPUI_UPLOAD], copies[GPUI_DOWNLOAD]) * 2 > steps;
}

struct gpui_flow gpui_pinned_flow(const gpui_routes *routes, enum gpui_direction direction) {
    struct gpui_flow sum = {0};
    for (size_t i = 0; i < routes->count; i++) {
        if (routes->items[i].direction == direction) {
            sum.bytes += routes->items[i].pinned.bytes;
            sum.time_ns += routes->items[i].pinned.time_ns;
        }
    }
    return sum;
}
