#include "tools/analysis/scan/exchanges.h"

enum {
    // More launches than the driver queues, of which NCCL's are a small part.
    QUEUED_LAUNCHES = 1024,
    // A rank that changes its communicator more often than once in this many launches has several
    // at work.
    LAUNCHES_PER_CHANGE = 20,
};

// Above those of MPI, which have 32 bits.
#define NCCL_GROUP (UINT64_C(1) << 32)
#define GRAPH_GROUP (UINT64_C(2) << 32)

struct gpui_exchanges {
    struct gpui_process *process;
    struct gpui_cursor *cursor;
    struct launch {
        uint64_t correlation;
        uint64_t number;
    } launches[QUEUED_LAUNCHES];
    uint64_t launch_count;
    uint64_t communicator;
    uint64_t changes;
    uint64_t in_graphs[GPUI_NCCL_KINDS];
};

static bool is_exchange(const struct gpui_process *process, const struct gpui_record *record) {
    if (record->kind == GPUI_CALL_LAUNCH) {
        return record->fields.call.count && gpui_nccl_kind(process, record->fields.call.name);
    }
    return record->kind == GPUI_EXCHANGE || gpui_nccl_kind(process, record->fields.work.name);
}

struct gpui_exchanges *gpui_exchanges_open(struct gpui_process *process) {
    bool has_nccl = false;
    for (size_t name = 0; !has_nccl && name < process->names.texts.count; name++) {
        has_nccl = gpui_nccl_kind(process, name) != GPUI_NOT_NCCL;
    }
    struct gpui_exchanges *exchanges = gpui_allocate(1, sizeof *exchanges);
    exchanges->process = process;
    exchanges->cursor = gpui_cursor_open(
        process,
        1U << GPUI_EXCHANGE | (has_nccl ? 1U << GPUI_CALL_LAUNCH | 1U << GPUI_WORK_KERNEL : 0), 0);
    gpui_cursor_keep_only(exchanges->cursor, is_exchange);
    return exchanges;
}

static struct gpui_rank_exchange from_kernel(struct gpui_exchanges *exchanges,
                                             const struct gpui_work *work) {
    const struct gpui_process *process = exchanges->process;
    enum gpui_nccl_kernel kind = gpui_nccl_kind(process, work->name);
    struct gpui_rank_exchange found = {
        .exchange = {.span = work->span,
                     .group = NCCL_GROUP + kind,
                     .group_size = process->header.world_size},
        .op = kind == GPUI_NCCL_COLLECTIVE ? GPUI_OP_COLLECTIVE : GPUI_OP_ROOTED,
        .on_gpu = true,
        .group_in_doubt = exchanges->changes * LAUNCHES_PER_CHANGE > exchanges->launch_count};
    for (uint64_t back = 1; back <= gpui_min(exchanges->launch_count, QUEUED_LAUNCHES); back++) {
        const struct launch *launch =
            &exchanges->launches[(exchanges->launch_count - back) % QUEUED_LAUNCHES];
        if (launch->correlation == work->correlation) {
            found.exchange.number = launch->number;
            return found;
        }
    }
    // The nodes of a graph have no launch of their own, and can be counted only in a whole trace.
    if ((process->header.flags & GPUI_GRAPH_NODES) && !process->window.from_ns &&
        !gpui_process_dropped(process)) {
        found.exchange.group = GRAPH_GROUP + kind;
        found.exchange.number = ++exchanges->in_graphs[kind];
    }
    return found;
}

bool gpui_exchanges_next(struct gpui_exchanges *exchanges, struct gpui_rank_exchange *next) {
    for (const struct gpui_event *event; (event = gpui_cursor_next(exchanges->cursor));) {
        const union gpui_fields *fields = &event->fields;
        if (event->kind == GPUI_CALL_LAUNCH) {
            exchanges->changes +=
                exchanges->launch_count && fields->call.object != exchanges->communicator;
            exchanges->communicator = fields->call.object;
            exchanges->launches[exchanges->launch_count++ % QUEUED_LAUNCHES] =
                (struct launch){fields->call.correlation, fields->call.count};
        } else if (event->kind == GPUI_EXCHANGE) {
            *next = (struct gpui_rank_exchange){
                .exchange = fields->exchange,
                .op = gpui_api_of(&exchanges->process->names, fields->exchange.api)->op};
            return true;
        } else if (fields->span.duration_ns) {
            *next = from_kernel(exchanges, &fields->work);
            return true;
        }
    }
    return false;
}

void gpui_exchanges_close(struct gpui_exchanges *exchanges) {
    gpui_cursor_close(exchanges->cursor);
    free(exchanges);
}
