#include "tools/analysis/jobs/collectives.h"

#include "common/system/clock.h"

// The kernels of one collective end this close together, or as close as the transfer is long.
#define END_MARGIN_NS (50 * GPUI_US)

// Wall clocks that are kept in step agree within this.
#define CLOCK_MARGIN_NS GPUI_MS

struct gpui_collective {
    uint64_t key[2];
    bool ends_together;
    GPUI_ARRAY(struct gpui_participant *) participants;
    struct gpui_collective *next;
};

static struct gpui_collective **link_to(struct gpui_collectives *collectives,
                                        const uint64_t key[2]) {
    struct gpui_collective **link =
        &collectives->buckets[gpui_hash(key, 2 * sizeof *key) % GPUI_COLLECTIVE_BUCKETS];
    while (*link && ((*link)->key[0] != key[0] || (*link)->key[1] != key[1])) {
        link = &(*link)->next;
    }
    return link;
}

void gpui_join_collective(struct gpui_collectives *collectives,
                          const struct gpui_rank_exchange *call,
                          struct gpui_participant *participant) {
    const struct gpui_exchange *exchange = &call->exchange;
    uint64_t key[] = {exchange->group, exchange->number};
    struct gpui_collective **link = link_to(collectives, key);
    if (!*link) {
        *link = gpui_allocate(1, sizeof **link);
        **link = (struct gpui_collective){{key[0], key[1]}, .ends_together = true};
    }
    participant->collective = *link;
    (*link)->ends_together &= call->op == GPUI_OP_COLLECTIVE;
    *GPUI_APPEND((*link)->participants) = participant;
    if ((*link)->participants.count >=
        gpui_min(exchange->group_size, participant->job_process->job->members.count)) {
        gpui_close_collective(collectives, *link);
    }
}

void gpui_compare_participants(struct gpui_participant *own, const struct gpui_participant *other) {
    uint64_t end_ns = gpui_span_end(own->span);
    uint64_t other_end_ns = gpui_span_end(other->span);
    if (other->span.start_ns >= end_ns) {
        return;
    }
    // The kernel of another group ends at another time.
    uint64_t apart_ns = gpui_max(end_ns, other_end_ns) - gpui_min(end_ns, other_end_ns);
    uint64_t transfer_ns = gpui_min(end_ns, other_end_ns) - other->span.start_ns;
    if (!own->on_gpu || apart_ns <= END_MARGIN_NS + 2 * transfer_ns) {
        gpui_note_wait(own, gpui_between(own->span.start_ns, other->span.start_ns),
                       other->job_process);
    }
}

// Kernels of one number may be those of two groups, one on each host.
static bool may_have_met(const struct gpui_participant *a, const struct gpui_participant *b) {
    uint64_t a_ns = gpui_span_end(a->span) + (uint64_t)a->job_process->process->wall_offset_ns;
    uint64_t b_ns = gpui_span_end(b->span) + (uint64_t)b->job_process->process->wall_offset_ns;
    return !(a->group_in_doubt || b->group_in_doubt) ||
           gpui_max(a_ns, b_ns) - gpui_min(a_ns, b_ns) <= CLOCK_MARGIN_NS;
}

// Hosts share no clock. But all leave together, so the rank that stayed shortest came last.
static void compare_across_hosts(const struct gpui_collective *collective) {
    const struct gpui_participant *shortest = collective->participants.items[0];
    for (size_t i = 1; i < collective->participants.count; i++) {
        const struct gpui_participant *participant = collective->participants.items[i];
        shortest =
            participant->span.duration_ns < shortest->span.duration_ns ? participant : shortest;
    }
    for (size_t i = 0; i < collective->participants.count; i++) {
        struct gpui_participant *participant = collective->participants.items[i];
        if (participant->job_process->host != shortest->job_process->host &&
            may_have_met(participant, shortest)) {
            gpui_note_wait(participant, participant->span.duration_ns - shortest->span.duration_ns,
                           shortest->job_process);
        }
    }
}

static int by_host(const void *left, const void *right) {
    const struct gpui_job_process *a = (*(struct gpui_participant *const *)left)->job_process;
    const struct gpui_job_process *b = (*(struct gpui_participant *const *)right)->job_process;
    return a->host != b->host ? GPUI_ORDER(a->host, b->host) : GPUI_ORDER(a->place, b->place);
}

void gpui_close_collective(struct gpui_collectives *collectives,
                           struct gpui_collective *collective) {
    GPUI_SORT(collective->participants, by_host);
    struct gpui_participant **participants = collective->participants.items;
    size_t count = collective->participants.count;
    for (size_t i = 0, first = 0; i < count; i++) {
        first = participants[first]->job_process->host == participants[i]->job_process->host ? first
                                                                                             : i;
        for (size_t j = first;
             j < count && participants[j]->job_process->host == participants[i]->job_process->host;
             j++) {
            if (participants[j]->job_process != participants[i]->job_process) {
                gpui_compare_participants(participants[i], participants[j]);
            }
        }
        participants[i]->settled = true;
        participants[i]->collective = NULL;
    }
    if (collective->ends_together) {
        compare_across_hosts(collective);
    }
    *link_to(collectives, collective->key) = collective->next;
    free((void *)collective->participants.items);
    free(collective);
}
