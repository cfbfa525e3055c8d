#include "tools/analysis/scan/transfers/transfers.h"

#include "tools/analysis/scan/transfers/concurrency.h"

struct gpui_transfer_pass {
    struct gpui_transfers *transfers;
    struct gpui_broadcast_search *broadcasts;
    struct gpui_unwaited_search *unwaited;
    struct gpui_staging_search *staging;
    gpui_routes called_routes; // as the calls alone have them, with only their unwaited copies
    GPUI_CACHE_GAP(for_copies);
    struct gpui_concurrency concurrency;
};

struct gpui_transfer_pass *gpui_transfers_start(struct gpui_transfers *transfers,
                                                const struct gpui_process *process) {
    struct gpui_transfer_pass *pass = gpui_allocate(1, sizeof *pass);
    pass->transfers = transfers;
    pass->broadcasts = gpui_broadcast_search_start(&transfers->broadcasts);
    pass->unwaited =
        gpui_unwaited_search_start(process, &pass->called_routes, &transfers->unwaited);
    pass->staging = gpui_staging_search_start(&transfers->staging);
    return pass;
}

static inline void note_memory(struct gpui_transfers *transfers, enum gpui_op op,
                               const struct gpui_call *call) {
    transfers->mapped_launches += op == GPUI_OP_KERNEL && call->source == GPUI_MEMORY_PINNED;
    transfers->asked_for_mapping |= op == GPUI_OP_MAP_HOST;
    transfers->managed_bytes += call->flags & GPUI_MANAGED ? call->bytes : 0;
    if (op == GPUI_OP_PIN) {
        *GPUI_MAP_AT(transfers->pinnings, call->object, 0, 0) =
            (struct gpui_pinning){call->api, call->stack, call->bytes};
    }
}

void gpui_transfers_add_launch(struct gpui_transfer_pass *pass, const struct gpui_call *call) {
    note_memory(pass->transfers, GPUI_OP_KERNEL, call);
    gpui_unwaited_add_launch(pass->unwaited, call);
    gpui_staging_add_launch(pass->staging, call);
}

void gpui_transfers_add_call(struct gpui_transfer_pass *pass, enum gpui_op op,
                             const struct gpui_call *call) {
    const struct gpui_route *route =
        gpui_op_kind(op) == GPUI_CALL_COPY ? gpui_route_of(&pass->called_routes, op, call) : NULL;
    if (!route && !call->result) {
        note_memory(pass->transfers, op, call);
    }
    gpui_unwaited_add_call(pass->unwaited, op, call, route);
    gpui_staging_add_call(pass->staging, op, call, route);
}

struct gpui_copy_ticket gpui_transfers_add_copy(struct gpui_transfer_pass *pass, enum gpui_op op,
                                                const struct gpui_call *call) {
    gpui_routes *routes = &pass->transfers->routes;
    struct gpui_route *route =
        gpui_op_kind(op) == GPUI_CALL_COPY ? gpui_route_of(routes, op, call) : NULL;
    if (!route) {
        return (struct gpui_copy_ticket){0};
    }
    gpui_route_add_call(route, op, call);
    uint64_t to_device = route->direction == GPUI_UPLOAD ? route->device : route->peer;
    return (struct gpui_copy_ticket){(uint32_t)(route - routes->items) + 1,
                                     gpui_broadcast_add_call(pass->broadcasts, call, to_device)};
}

void gpui_transfers_add_work(struct gpui_transfer_pass *pass, enum gpui_kind kind,
                             const struct gpui_work *work, struct gpui_copy_ticket ticket) {
    gpui_routes *routes = &pass->transfers->routes;
    if (gpui_kind_in(kind, GPUI_COMPUTE_MASK)) {
        gpui_concurrency_add(&pass->concurrency, routes, work, NULL);
    } else if (kind == GPUI_WORK_COPY && ticket.route) {
        gpui_route_add_work(&routes->items[ticket.route - 1], work);
        gpui_concurrency_add(&pass->concurrency, routes, work, &routes->items[ticket.route - 1]);
        if (ticket.broadcast) {
            gpui_broadcast_add_work(pass->broadcasts, ticket.broadcast, work);
        }
    }
}

void gpui_transfers_add_exchange(struct gpui_transfer_pass *pass,
                                 const struct gpui_exchange *exchange) {
    gpui_staging_add_exchange(pass->staging, exchange);
}

static int by_device(const void *left, const void *right) {
    const struct gpui_route *a = left;
    const struct gpui_route *b = right;
    int order = GPUI_ORDER(a->device, b->device);
    order = order ? order : GPUI_ORDER(a->peer, b->peer);
    return order ? order : GPUI_ORDER(a->direction, b->direction);
}

void gpui_transfers_finish(struct gpui_transfer_pass *pass) {
    gpui_concurrency_advance(&pass->concurrency, &pass->transfers->routes, UINT64_MAX);
    gpui_broadcast_search_end(pass->broadcasts);
    gpui_unwaited_search_end(pass->unwaited);
    for (size_t i = 0; i < pass->transfers->routes.count; i++) {
        struct gpui_route *route = &pass->transfers->routes.items[i];
        const struct gpui_route *called =
            GPUI_MAP_FIND(pass->called_routes, route->device, route->direction, route->peer);
        route->unwaited = called ? called->unwaited : 0;
    }
    GPUI_MAP_FREE(pass->called_routes);
    GPUI_SORT(pass->transfers->routes, by_device);
    free(pass->staging);
    free(pass);
}

void gpui_transfers_free(struct gpui_transfers *transfers) {
    GPUI_MAP_FREE(transfers->routes);
    GPUI_MAP_FREE(transfers->broadcasts);
    GPUI_MAP_FREE(transfers->pinnings);
    GPUI_MAP_FREE(transfers->staging.peer_flows);
    GPUI_MAP_FREE(transfers->staging.by_buffer);
}
