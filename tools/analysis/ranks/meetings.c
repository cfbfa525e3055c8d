#include "tools/analysis/ranks/meetings.h"

#include "common/system/clock.h"

// The kernels of one collective end this close together, or as close as the transfer is long.
#define END_MARGIN_NS (50 * GPUI_US)

// Wall clocks that are kept in step agree within this.
#define CLOCK_MARGIN_NS GPUI_MS

struct gpui_meeting {
    uint64_t key[2];
    bool ends_together;
    GPUI_ARRAY(struct gpui_arrival *) arrivals;
    struct gpui_meeting *next;
};

static struct gpui_meeting **link_to(struct gpui_meetings *meetings, const uint64_t key[2]) {
    struct gpui_meeting **link =
        &meetings->buckets[gpui_hash(key, 2 * sizeof *key) % GPUI_MEETING_BUCKETS];
    while (*link && ((*link)->key[0] != key[0] || (*link)->key[1] != key[1])) {
        link = &(*link)->next;
    }
    return link;
}

void gpui_attend(struct gpui_meetings *meetings, const struct gpui_rank_exchange *collective,
                 struct gpui_arrival *arrival) {
    const struct gpui_exchange *exchange = &collective->exchange;
    uint64_t key[] = {exchange->group, exchange->number};
    struct gpui_meeting **link = link_to(meetings, key);
    if (!*link) {
        *link = gpui_allocate(1, sizeof **link);
        **link = (struct gpui_meeting){{key[0], key[1]}, .ends_together = true};
    }
    arrival->meeting = *link;
    (*link)->ends_together &= collective->op == GPUI_OP_COLLECTIVE;
    *GPUI_APPEND((*link)->arrivals) = arrival;
    if ((*link)->arrivals.count >=
        gpui_min(exchange->group_size, arrival->player->team->members.count)) {
        gpui_close_meeting(meetings, *link);
    }
}

void gpui_compare_arrivals(struct gpui_arrival *own, const struct gpui_arrival *other) {
    uint64_t end_ns = gpui_span_end(own->span);
    uint64_t other_end_ns = gpui_span_end(other->span);
    if (other->span.start_ns >= end_ns) {
        return;
    }
    // The kernel of another group ends at another time.
    uint64_t apart_ns = gpui_max(end_ns, other_end_ns) - gpui_min(end_ns, other_end_ns);
    uint64_t transfer_ns = gpui_min(end_ns, other_end_ns) - other->span.start_ns;
    if (!own->on_gpu || apart_ns <= END_MARGIN_NS + 2 * transfer_ns) {
        gpui_note_wait(own, gpui_between(own->span.start_ns, other->span.start_ns), other->player);
    }
}

// Kernels of one number may be those of two groups, one on each host.
static bool may_have_met(const struct gpui_arrival *a, const struct gpui_arrival *b) {
    uint64_t a_ns = gpui_span_end(a->span) + (uint64_t)a->player->process->wall_offset_ns;
    uint64_t b_ns = gpui_span_end(b->span) + (uint64_t)b->player->process->wall_offset_ns;
    return !(a->group_in_doubt || b->group_in_doubt) ||
           gpui_max(a_ns, b_ns) - gpui_min(a_ns, b_ns) <= CLOCK_MARGIN_NS;
}

// Hosts share no clock. But all leave together, so the rank that stayed shortest came last.
static void compare_across_hosts(const struct gpui_meeting *meeting) {
    const struct gpui_arrival *shortest = meeting->arrivals.items[0];
    for (size_t i = 1; i < meeting->arrivals.count; i++) {
        const struct gpui_arrival *arrival = meeting->arrivals.items[i];
        shortest = arrival->span.duration_ns < shortest->span.duration_ns ? arrival : shortest;
    }
    for (size_t i = 0; i < meeting->arrivals.count; i++) {
        struct gpui_arrival *arrival = meeting->arrivals.items[i];
        if (arrival->player->host != shortest->player->host && may_have_met(arrival, shortest)) {
            gpui_note_wait(arrival, arrival->span.duration_ns - shortest->span.duration_ns,
                           shortest->player);
        }
    }
}

static int by_host(const void *left, const void *right) {
    const struct gpui_player *a = (*(struct gpui_arrival *const *)left)->player;
    const struct gpui_player *b = (*(struct gpui_arrival *const *)right)->player;
    return a->host != b->host ? GPUI_ORDER(a->host, b->host) : GPUI_ORDER(a->place, b->place);
}

void gpui_close_meeting(struct gpui_meetings *meetings, struct gpui_meeting *meeting) {
    GPUI_SORT(meeting->arrivals, by_host);
    struct gpui_arrival **arrivals = meeting->arrivals.items;
    size_t count = meeting->arrivals.count;
    for (size_t i = 0, first = 0; i < count; i++) {
        first = arrivals[first]->player->host == arrivals[i]->player->host ? first : i;
        for (size_t j = first; j < count && arrivals[j]->player->host == arrivals[i]->player->host;
             j++) {
            if (arrivals[j]->player != arrivals[i]->player) {
                gpui_compare_arrivals(arrivals[i], arrivals[j]);
            }
        }
        arrivals[i]->settled = true;
        arrivals[i]->meeting = NULL;
    }
    if (meeting->ends_together) {
        compare_across_hosts(meeting);
    }
    *link_to(meetings, meeting->key) = meeting->next;
    free((void *)meeting->arrivals.items);
    free(meeting);
}
