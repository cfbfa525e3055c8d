#include "tools/analysis/scan/transfers/broadcasts.h"

#include "tools/analysis/scan/interval.h"

enum {
    // A round is summed once this many later ones have begun, by when the GPU has run it.
    OPEN_ROUNDS = 256,
    // Several buffers may go to one device before the first of them goes to the next.
    INTERLEAVED_ROUNDS = 64,
    MAX_KINDS = 64,
};

struct round {
    uint64_t api;
    uint64_t source;
    uint64_t bytes;
    size_t count;
    struct copy {
        uint64_t device;
        uint64_t result;
        uint64_t correlation;
        struct gpui_interval ran;
    } copies[GPUI_MAX_GPUS];
};

struct gpui_broadcast_search {
    gpui_broadcasts *found;
    size_t begun;
    struct round rounds[OPEN_ROUNDS];
};

struct gpui_broadcast_search *gpui_broadcast_search_start(gpui_broadcasts *found) {
    struct gpui_broadcast_search *search = gpui_allocate(1, sizeof *search);
    search->found = found;
    return search;
}

static struct gpui_broadcast *kind_of(gpui_broadcasts *found, const struct round *round) {
    uint64_t devices[GPUI_MAX_GPUS];
    for (size_t leg = 0; leg < round->count; leg++) {
        devices[leg] = round->copies[leg].device;
    }
    uint64_t order = gpui_hash(devices, round->count * sizeof *devices);
    return found->count < MAX_KINDS ? GPUI_MAP_AT(*found, round->api, round->bytes, order)
                                    : GPUI_MAP_FIND(*found, round->api, round->bytes, order);
}

// The time in which any other copy ran beside it.
static uint64_t overlap_ns(const struct round *round, size_t leg) {
    struct gpui_interval left = round->copies[leg].ran;
    uint64_t sum_ns = 0;
    for (;;) {
        const struct gpui_interval *first = NULL;
        for (size_t other = 0; other < round->count; other++) {
            const struct gpui_interval *ran = &round->copies[other].ran;
            bool overlaps = other != leg && gpui_common_ns(left, *ran);
            first = overlaps && (!first || ran->start_ns < first->start_ns) ? ran : first;
        }
        if (!first) {
            return sum_ns;
        }
        sum_ns += gpui_common_ns(left, *first);
        left.start_ns = first->end_ns;
    }
}

static void sum_round(gpui_broadcasts *found, const struct round *round) {
    struct gpui_broadcast *kind = round->count > 1 ? kind_of(found, round) : NULL;
    if (!kind) {
        return;
    }
    kind->api = round->api;
    kind->bytes = round->bytes;
    kind->leg_count = round->count;
    kind->count++;
    struct gpui_interval whole = {UINT64_MAX, 0};
    for (size_t i = 0; i < round->count; i++) {
        const struct copy *copy = &round->copies[i];
        struct gpui_broadcast_leg *leg = &kind->legs[i];
        leg->device = copy->device;
        leg->failed += copy->result != 0;
        leg->result = copy->result ? copy->result : leg->result;
        if (copy->ran.end_ns) {
            leg->timed.bytes += (double)round->bytes;
            leg->timed.time_ns += gpui_length_ns(copy->ran);
            leg->overlapped_ns += (double)overlap_ns(round, i);
            kind->whole.bytes += (double)round->bytes;
            whole = (struct gpui_interval){gpui_min(whole.start_ns, copy->ran.start_ns),
                                           gpui_max(whole.end_ns, copy->ran.end_ns)};
        }
    }
    kind->timed_count += whole.end_ns != 0;
    kind->whole.time_ns += gpui_length_ns(whole);
}

static struct round *round_for(struct gpui_broadcast_search *search, const struct gpui_call *call,
                               uint64_t to_device) {
    for (size_t back = 1; back <= gpui_min(search->begun, INTERLEAVED_ROUNDS); back++) {
        struct round *round = &search->rounds[(search->begun - back) % OPEN_ROUNDS];
        if (round->source == call->object && round->bytes == call->bytes) {
            bool goes_on = round->api == call->api && round->count < GPUI_MAX_GPUS;
            for (size_t i = 0; goes_on && i < round->count; i++) {
                goes_on = round->copies[i].device != to_device;
            }
            if (goes_on) {
                return round;
            }
            break;
        }
    }
    struct round *round = &search->rounds[search->begun++ % OPEN_ROUNDS];
    sum_round(search->found, round);
    round->api = call->api;
    round->source = call->object;
    round->bytes = call->bytes;
    round->count = 0;
    return round;
}

uint32_t gpui_broadcast_add_call(struct gpui_broadcast_search *search, const struct gpui_call *call,
                                 uint64_t to_device) {
    if (!call->object || !to_device) {
        return 0;
    }
    struct round *round = round_for(search, call, to_device);
    round->copies[round->count] = (struct copy){to_device, call->result, call->correlation, {0, 0}};
    return (uint32_t)((size_t)(round - search->rounds) * GPUI_MAX_GPUS + round->count++) + 1;
}

void gpui_broadcast_add_work(struct gpui_broadcast_search *search, uint32_t ticket,
                             const struct gpui_work *work) {
    struct copy *copy =
        &search->rounds[(ticket - 1) / GPUI_MAX_GPUS].copies[(ticket - 1) % GPUI_MAX_GPUS];
    if (copy->correlation == work->correlation) {
        copy->ran.start_ns = copy->ran.end_ns ? copy->ran.start_ns : work->span.start_ns;
        copy->ran.end_ns = gpui_max(copy->ran.end_ns, gpui_span_end(work->span));
    }
}

void gpui_broadcast_search_end(struct gpui_broadcast_search *search) {
    for (size_t i = 0; i < OPEN_ROUNDS; i++) {
        sum_round(search->found, &search->rounds[(search->begun + i) % OPEN_ROUNDS]);
    }
    free(search);
}
