#include "tools/analysis/jobs/messages.h"

enum {
    MAX_PEERS = 64 // on one host; for any more, nobody is found to wait
};

enum side {
    SENDING,
    RECEIVING,
    SIDES,
};

// For each side, a bit for each peer.
struct partners {
    uint64_t of[SIDES];
};

struct endpoint {
    GPUI_ARRAY(const struct gpui_job_process *) peers; // on its host, itself too
    size_t slot;                                       // among them
    struct partners posted;                            // since its last wait
    bool has_awaited;
    struct gpui_span latest[SIDES][MAX_PEERS]; // its last call toward each peer
    struct gpui_participant *open;
    enum side awaited_side; // what the open call needs its partners to do
    uint64_t awaited;
    uint64_t left_ns; // the call before that
};

struct gpui_messages {
    size_t count;
    struct endpoint endpoints[];
};

struct gpui_messages *gpui_messages_start(const struct gpui_job *job) {
    size_t count = job->members.count;
    struct gpui_messages *messages =
        gpui_allocate(1, sizeof *messages + count * sizeof *messages->endpoints);
    messages->count = count;
    for (size_t i = 0; i < count; i++) {
        struct endpoint *endpoint = &messages->endpoints[i];
        endpoint->slot = MAX_PEERS;
        for (size_t j = 0; j < count && endpoint->peers.count < MAX_PEERS; j++) {
            if (job->members.items[j]->host == job->members.items[i]->host) {
                endpoint->slot = i == j ? endpoint->peers.count : endpoint->slot;
                *GPUI_APPEND(endpoint->peers) = job->members.items[j];
            }
        }
    }
    return messages;
}

static uint64_t slots_of(const struct endpoint *endpoint, uint64_t peer) {
    uint64_t slots = 0;
    for (size_t slot = 0; peer && slot < endpoint->peers.count; slot++) {
        uint64_t rank = (uint64_t)endpoint->peers.items[slot]->process->header.rank;
        slots |= (uint64_t)(slot != endpoint->slot && (peer == GPUI_ANY_RANK || peer == rank + 1))
                 << slot;
    }
    return slots;
}

// A wait does not tell what it is for, and is taken to be for all that was last posted.
static struct partners partners_of(struct endpoint *endpoint,
                                   const struct gpui_rank_exchange *call) {
    if (call->op == GPUI_OP_AWAIT) {
        endpoint->has_awaited = true;
        return endpoint->posted;
    }
    bool all = call->op == GPUI_OP_POST_ALL;
    struct partners partners = {{slots_of(endpoint, all ? GPUI_ANY_RANK : call->exchange.to),
                                 slots_of(endpoint, all ? GPUI_ANY_RANK : call->exchange.from)}};
    if (!gpui_exchange_blocks(call->op)) {
        for (enum side side = 0; side < SIDES; side++) {
            endpoint->posted.of[side] =
                (endpoint->has_awaited ? 0 : endpoint->posted.of[side]) | partners.of[side];
        }
        endpoint->has_awaited = false;
    }
    return partners;
}

static void end_waits_for(struct endpoint *endpoint, enum side side, struct gpui_span span,
                          struct endpoint *other) {
    struct gpui_span before = endpoint->latest[side][other->slot];
    endpoint->latest[side][other->slot] = span;
    struct gpui_participant *open = other->open;
    if (!open || other->awaited_side != side || !(other->awaited >> endpoint->slot & 1) ||
        span.start_ns >= gpui_span_end(open->span)) {
        return;
    }
    // A call that the peer's last one already met is only slow to return.
    bool was_there =
        gpui_span_end(before) > open->span.start_ns && before.start_ns >= other->left_ns;
    if (!was_there) {
        gpui_note_wait(open, gpui_between(open->span.start_ns, span.start_ns),
                       endpoint->peers.items[endpoint->slot]);
    }
}

void gpui_messages_settle(struct gpui_messages *messages,
                          const struct gpui_job_process *job_process) {
    struct endpoint *endpoint = &messages->endpoints[job_process->place];
    if (endpoint->open) {
        endpoint->left_ns = gpui_span_end(endpoint->open->span);
        endpoint->open->settled = true;
        endpoint->open = NULL;
    }
}

void gpui_messages_add(struct gpui_messages *messages, const struct gpui_job_process *job_process,
                       const struct gpui_rank_exchange *call,
                       struct gpui_participant *participant) {
    gpui_messages_settle(messages, job_process);
    struct endpoint *endpoint = &messages->endpoints[job_process->place];
    struct partners partners = partners_of(endpoint, call);
    for (size_t slot = 0; endpoint->slot < MAX_PEERS && slot < endpoint->peers.count; slot++) {
        for (enum side side = 0; side < SIDES; side++) {
            if (partners.of[side] >> slot & 1) {
                end_waits_for(endpoint, side, call->exchange.span,
                              &messages->endpoints[endpoint->peers.items[slot]->place]);
            }
        }
    }
    endpoint->open = participant;
    endpoint->awaited_side = partners.of[RECEIVING] ? SENDING : RECEIVING;
    endpoint->awaited = partners.of[partners.of[RECEIVING] ? RECEIVING : SENDING];
}

void gpui_messages_end(struct gpui_messages *messages) {
    for (size_t i = 0; i < messages->count; i++) {
        free((void *)messages->endpoints[i].peers.items);
    }
    free(messages);
}
