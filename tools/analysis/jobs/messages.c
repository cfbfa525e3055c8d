#include "tools/analysis/jobs/messages.h"

enum {
    MAX_PEERS = 64 // on one host; for any more, nobody is found to wait
};

enum side {
    SENDING,
    RECEIVING,
    SIDES,
};

// For each side, a bit for each peer, by its place on the host.
struct partners {
    uint64_t of[SIDES];
};

struct gpui_endpoint {
    struct partners posted; // since its last wait
    bool has_awaited;
    struct gpui_span latest[SIDES][MAX_PEERS]; // its last call toward each peer
    struct gpui_participant *open;
    enum side awaited_side; // what the open call needs its partners to do
    uint64_t awaited;
    uint64_t left_ns; // the call before that
};

struct gpui_endpoint *gpui_new_endpoints(const struct gpui_job *job) {
    return gpui_allocate(job->members.count, sizeof(struct gpui_endpoint));
}

static uint64_t slots_of(const struct gpui_job_process *own, uint64_t peer) {
    const gpui_job_processes *peers = gpui_ranks_beside(own);
    uint64_t slots = 0;
    for (size_t slot = 0; peer && slot < gpui_min(peers->count, MAX_PEERS); slot++) {
        uint64_t rank = (uint64_t)peers->items[slot]->process->header.rank;
        slots |=
            (uint64_t)(peers->items[slot] != own && (peer == GPUI_ANY_RANK || peer == rank + 1))
            << slot;
    }
    return slots;
}

// A wait does not tell what it is for, and is taken to be for all that was last posted.
static struct partners partners_of(struct gpui_endpoint *endpoint,
                                   const struct gpui_job_process *own,
                                   const struct gpui_rank_exchange *call) {
    if (call->op == GPUI_OP_AWAIT) {
        endpoint->has_awaited = true;
        return endpoint->posted;
    }
    bool all = call->op == GPUI_OP_POST_ALL;
    struct partners partners = {{slots_of(own, all ? GPUI_ANY_RANK : call->exchange.to),
                                 slots_of(own, all ? GPUI_ANY_RANK : call->exchange.from)}};
    if (!gpui_exchange_blocks(call->op)) {
        for (enum side side = 0; side < SIDES; side++) {
            endpoint->posted.of[side] =
                (endpoint->has_awaited ? 0 : endpoint->posted.of[side]) | partners.of[side];
        }
        endpoint->has_awaited = false;
    }
    return partners;
}

static void end_waits_for(struct gpui_endpoint *endpoints, const struct gpui_job_process *own,
                          enum side side, struct gpui_span span, size_t slot) {
    struct gpui_endpoint *other = &endpoints[gpui_ranks_beside(own)->items[slot]->place];
    struct gpui_span before = endpoints[own->place].latest[side][slot];
    endpoints[own->place].latest[side][slot] = span;
    struct gpui_participant *open = other->open;
    if (!open || other->awaited_side != side || !(other->awaited >> own->place_on_host & 1) ||
        span.start_ns >= gpui_span_end(open->span)) {
        return;
    }
    // A call that the peer's last one already met is only slow to return.
    bool was_there =
        gpui_span_end(before) > open->span.start_ns && before.start_ns >= other->left_ns;
    if (!was_there) {
        gpui_note_wait(open, gpui_between(open->span.start_ns, span.start_ns), own);
    }
}

void gpui_messages_settle(struct gpui_endpoint *endpoints,
                          const struct gpui_job_process *job_process) {
    struct gpui_endpoint *endpoint = &endpoints[job_process->place];
    if (endpoint->open) {
        endpoint->left_ns = gpui_span_end(endpoint->open->span);
        endpoint->open->settled = true;
        endpoint->open = NULL;
    }
}

void gpui_messages_add(struct gpui_endpoint *endpoints, const struct gpui_job_process *job_process,
                       const struct gpui_rank_exchange *call,
                       struct gpui_participant *participant) {
    gpui_messages_settle(endpoints, job_process);
    struct gpui_endpoint *endpoint = &endpoints[job_process->place];
    struct partners partners = partners_of(endpoint, job_process, call);
    for (enum side side = 0; job_process->place_on_host < MAX_PEERS && side < SIDES; side++) {
        for (uint64_t left = partners.of[side]; left; left &= left - 1) {
            end_waits_for(endpoints, job_process, side, call->exchange.span,
                          (size_t)__builtin_ctzll(left));
        }
    }
    endpoint->open = participant;
    endpoint->awaited_side = partners.of[RECEIVING] ? SENDING : RECEIVING;
    endpoint->awaited = partners.of[partners.of[RECEIVING] ? RECEIVING : SENDING];
}
