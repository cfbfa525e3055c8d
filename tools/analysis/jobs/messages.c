#include "tools/analysis/jobs/messages.h"

enum {
    MAX_MATES = 64 // on one host; for any more, nobody is found to wait
};

enum side {
    SENDING,
    RECEIVING,
    SIDES,
};

// For each side, a bit for each mate.
struct partners {
    uint64_t of[SIDES];
};

struct talker {
    GPUI_ARRAY(const struct gpui_job_process *) mates; // on its host, itself too
    size_t seat;                                       // among them
    struct partners posted;                            // since its last wait
    bool has_awaited;
    struct gpui_span latest[SIDES][MAX_MATES]; // its last call toward each mate
    struct gpui_participant *open;
    enum side awaited_side; // what the open call needs its partners to do
    uint64_t awaited;
    uint64_t left_ns; // the call before that
};

struct gpui_messages {
    size_t count;
    struct talker talkers[];
};

struct gpui_messages *gpui_messages_start(const struct gpui_job *job) {
    size_t count = job->members.count;
    struct gpui_messages *messages =
        gpui_allocate(1, sizeof *messages + count * sizeof *messages->talkers);
    messages->count = count;
    for (size_t i = 0; i < count; i++) {
        struct talker *talker = &messages->talkers[i];
        talker->seat = MAX_MATES;
        for (size_t j = 0; j < count && talker->mates.count < MAX_MATES; j++) {
            if (job->members.items[j]->host == job->members.items[i]->host) {
                talker->seat = i == j ? talker->mates.count : talker->seat;
                *GPUI_APPEND(talker->mates) = job->members.items[j];
            }
        }
    }
    return messages;
}

static uint64_t seats_of(const struct talker *talker, uint64_t peer) {
    uint64_t seats = 0;
    for (size_t seat = 0; peer && seat < talker->mates.count; seat++) {
        uint64_t rank = (uint64_t)talker->mates.items[seat]->process->header.rank;
        seats |= (uint64_t)(seat != talker->seat && (peer == GPUI_ANY_RANK || peer == rank + 1))
                 << seat;
    }
    return seats;
}

// A wait does not tell what it is for, and is taken to be for all that was last posted.
static struct partners partners_of(struct talker *talker, const struct gpui_rank_exchange *call) {
    if (call->op == GPUI_OP_AWAIT) {
        talker->has_awaited = true;
        return talker->posted;
    }
    bool all = call->op == GPUI_OP_POST_ALL;
    struct partners partners = {{seats_of(talker, all ? GPUI_ANY_RANK : call->exchange.to),
                                 seats_of(talker, all ? GPUI_ANY_RANK : call->exchange.from)}};
    if (!gpui_exchange_blocks(call->op)) {
        for (enum side side = 0; side < SIDES; side++) {
            talker->posted.of[side] =
                (talker->has_awaited ? 0 : talker->posted.of[side]) | partners.of[side];
        }
        talker->has_awaited = false;
    }
    return partners;
}

static void show_up(struct talker *talker, enum side side, struct gpui_span span,
                    struct talker *mate) {
    struct gpui_span before = talker->latest[side][mate->seat];
    talker->latest[side][mate->seat] = span;
    struct gpui_participant *open = mate->open;
    if (!open || mate->awaited_side != side || !(mate->awaited >> talker->seat & 1) ||
        span.start_ns >= gpui_span_end(open->span)) {
        return;
    }
    // A call that the mate's last one already met is only slow to return.
    bool was_there =
        gpui_span_end(before) > open->span.start_ns && before.start_ns >= mate->left_ns;
    if (!was_there) {
        gpui_note_wait(open, gpui_between(open->span.start_ns, span.start_ns),
                       talker->mates.items[talker->seat]);
    }
}

void gpui_messages_settle(struct gpui_messages *messages,
                          const struct gpui_job_process *job_process) {
    struct talker *talker = &messages->talkers[job_process->place];
    if (talker->open) {
        talker->left_ns = gpui_span_end(talker->open->span);
        talker->open->settled = true;
        talker->open = NULL;
    }
}

void gpui_messages_add(struct gpui_messages *messages, const struct gpui_job_process *job_process,
                       const struct gpui_rank_exchange *call,
                       struct gpui_participant *participant) {
    gpui_messages_settle(messages, job_process);
    struct talker *talker = &messages->talkers[job_process->place];
    struct partners partners = partners_of(talker, call);
    for (size_t seat = 0; talker->seat < MAX_MATES && seat < talker->mates.count; seat++) {
        for (enum side side = 0; side < SIDES; side++) {
            if (partners.of[side] >> seat & 1) {
                show_up(talker, side, call->exchange.span,
                        &messages->talkers[talker->mates.items[seat]->place]);
            }
        }
    }
    talker->open = participant;
    talker->awaited_side = partners.of[RECEIVING] ? SENDING : RECEIVING;
    talker->awaited = partners.of[partners.of[RECEIVING] ? RECEIVING : SENDING];
}

void gpui_messages_end(struct gpui_messages *messages) {
    for (size_t i = 0; i < messages->count; i++) {
        free((void *)messages->talkers[i].mates.items);
    }
    free(messages);
}
