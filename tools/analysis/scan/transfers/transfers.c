#include "tools/analysis/scan/transfers/transfers.h"

#include "tools/analysis/scan/calls.h"
#include "tools/analysis/scan/transfers/concurrency.h"

struct submitted_copy {
    uint32_t correlation;
    uint32_t route;
    uint32_t ticket;
};

struct gpui_transfer_pass {
    struct gpui_transfers *transfers;
    const struct gpui_process *process;
    struct submitted_copy *copies;
    struct gpui_concurrency concurrency;
    struct gpui_broadcast_search *broadcasts;
    struct gpui_unwaited_search *unwaited;
    struct gpui_staging_search *staging;
};

struct gpui_transfer_pass *gpui_transfers_start(struct gpui_transfers *transfers,
                                                const struct gpui_process *process) {
    struct gpui_transfer_pass *pass = gpui_allocate(1, sizeof *pass);
    pass->transfers = transfers;
    pass->process = process;
    pass->copies = gpui_allocate(GPUI_JOIN_SLOTS, sizeof *pass->copies);
    pass->broadcasts = gpui_broadcast_search_start(&transfers->broadcasts);
    pass->unwaited = gpui_unwaited_search_start(process, &transfers->routes, &transfers->unwaited);
    pass->staging = gpui_staging_search_start(&transfers->staging);
    return pass;
}

static void add_copy(struct gpui_transfer_pass *pass, enum gpui_op op, const struct gpui_call *call,
                     struct gpui_route *route) {
    gpui_route_add_call(route, op, call);
    uint64_t to_device = route->direction == GPUI_UPLOAD ? route->device : route->peer;
    pass->copies[call->correlation % GPUI_JOIN_SLOTS] = (struct submitted_copy){
        (uint32_t)call->correlation, (uint32_t)(route - pass->transfers->routes.items),
        gpui_broadcast_add_call(pass->broadcasts, call, to_device)};
}

static void note_memory(struct gpui_transfers *transfers, enum gpui_op op,
                        const struct gpui_call *call) {
    transfers->mapped_launches += op == GPUI_OP_KERNEL && call->source == GPUI_MEMORY_PINNED;
    transfers->asked_for_mapping |= op == GPUI_OP_MAP_HOST;
    transfers->managed_bytes += call->flags & GPUI_MANAGED ? call->bytes : 0;
    if (op == GPUI_OP_PIN) {
        *GPUI_KEYED(transfers->pinnings, transfers->pinning_index, &call->object,
                    sizeof call->object) =
            (struct gpui_pinning){call->api, call->stack, call->bytes};
    }
}

static void add_call(struct gpui_transfer_pass *pass, const struct gpui_call *call) {
    enum gpui_op op = gpui_op_of(pass->process, call);
    struct gpui_route *route = gpui_op_kind(op) == GPUI_CALL_COPY
                                   ? gpui_route_of(&pass->transfers->routes, op, call)
                                   : NULL;
    if (route) {
        add_copy(pass, op, call, route);
    } else if (!call->result) {
        note_memory(pass->transfers, op, call);
    }
    gpui_unwaited_add_call(pass->unwaited, op, call, route);
    gpui_staging_add_call(pass->staging, op, call, route);
}

static void add_work(struct gpui_transfer_pass *pass, enum gpui_kind kind,
                     const struct gpui_work *work) {
    gpui_routes *routes = &pass->transfers->routes;
    gpui_concurrency_advance(&pass->concurrency, routes, work->span.start_ns);
    const struct submitted_copy *copy = &pass->copies[work->correlation % GPUI_JOIN_SLOTS];
    if (gpui_kind_in(kind, GPUI_COMPUTE_MASK)) {
        gpui_concurrency_add_kernel(&pass->concurrency, work);
    } else if (kind == GPUI_WORK_COPY && work->correlation &&
               copy->correlation == work->correlation) {
        gpui_route_add_work(&routes->items[copy->route], work);
        gpui_concurrency_add_copy(&pass->concurrency, work, copy->route);
        if (copy->ticket) {
            gpui_broadcast_add_work(pass->broadcasts, copy->ticket, work);
        }
    }
}

void gpui_transfers_add(struct gpui_transfer_pass *pass, const struct gpui_event *event) {
    if (gpui_kind_in(event->kind, GPUI_CALL_MASK)) {
        add_call(pass, &event->fields.call);
    } else if (gpui_kind_in(event->kind, GPUI_WORK_MASK) && event->fields.span.duration_ns) {
        add_work(pass, event->kind, &event->fields.work);
    } else if (event->kind == GPUI_EXCHANGE) {
        gpui_staging_add_exchange(pass->staging, &event->fields.exchange);
    }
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
    GPUI_SORT(pass->transfers->routes, by_device);
    free(pass->staging);
    free(pass->copies);
    free(pass);
}

void gpui_transfers_free(struct gpui_transfers *transfers) {
    free(transfers->routes.items);
    free(transfers->broadcasts.items);
    free(transfers->pinnings.items);
    gpui_intern_free(&transfers->pinning_index);
    gpui_staging_free(&transfers->staging);
}

const struct gpui_pinning *gpui_pinning_at(const struct gpui_transfers *transfers,
                                           uint64_t address) {
    uint32_t id = gpui_intern_find(&transfers->pinning_index, &address, sizeof address);
    return id ? &transfers->pinnings.items[id - 1] : NULL;
}
