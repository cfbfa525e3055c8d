// One pass over all of a job's exchanges, which fills each rank's logs of waits.
#include "tools/analysis/jobs/collectives.h"
#include "tools/analysis/jobs/messages.h"

enum {
    // Bounds the memory where a collective's other ranks never come, or hosts' clocks are far
    // apart.
    MAX_UNSETTLED = GPUI_LARGE_BOUND(1 << 19)
};

struct reader {
    struct gpui_job_process *job_process;
    struct gpui_exchanges *exchanges;
    struct gpui_rank_exchange next;
    struct gpui_participant *oldest;
    struct gpui_participant *newest;
    struct gpui_participant *running; // its last kernel, until the next starts
    size_t queued;
};

struct pass {
    struct gpui_collectives collectives;
    struct gpui_endpoint *endpoints; // these two: one for each rank
    struct reader *readers;
    GPUI_ARRAY(struct reader *) heap; // of those that have a next exchange, the earliest on top
};

static uint64_t wall_ns(const struct reader *reader) {
    return reader->next.exchange.span.start_ns +
           (uint64_t)reader->job_process->process->wall_offset_ns;
}

static void sift_down(struct pass *pass, size_t at) {
    struct reader **heap = pass->heap.items;
    for (size_t child; (child = 2 * at + 1) < pass->heap.count; at = child) {
        child += child + 1 < pass->heap.count && wall_ns(heap[child + 1]) < wall_ns(heap[child]);
        if (wall_ns(heap[at]) <= wall_ns(heap[child])) {
            return;
        }
        struct reader *later = heap[at];
        heap[at] = heap[child];
        heap[child] = later;
    }
}

// Logs its oldest participants as far as they are settled, and settles those beyond `most`.
static void drain(struct pass *pass, struct reader *reader, size_t most) {
    while (reader->oldest && ((reader->oldest->settled && reader->oldest != reader->running) ||
                              reader->queued > most)) {
        struct gpui_participant *participant = reader->oldest;
        if (participant->collective) {
            gpui_close_collective(&pass->collectives, participant->collective);
        } else if (!participant->settled && !participant->on_gpu) {
            gpui_messages_settle(pass->endpoints, reader->job_process);
        }
        if (participant->wait_ns) {
            uint64_t start_ns = participant->span.start_ns;
            gpui_span_log_add(&reader->job_process->waits[participant->on_gpu],
                              (struct gpui_logged_span){start_ns, start_ns + participant->wait_ns,
                                                        participant->late->place});
        }
        reader->running = reader->running == participant ? NULL : reader->running;
        reader->oldest = participant->next;
        reader->queued--;
        free(participant);
    }
}

static struct gpui_participant *enqueue(struct reader *reader) {
    struct gpui_participant *participant = gpui_allocate(1, sizeof *participant);
    *participant = (struct gpui_participant){.job_process = reader->job_process,
                                             .span = reader->next.exchange.span,
                                             .on_gpu = reader->next.on_gpu,
                                             .group_in_doubt = reader->next.group_in_doubt};
    *(reader->oldest ? &reader->newest->next : &reader->oldest) = participant;
    reader->newest = participant;
    reader->queued++;
    return participant;
}

// Ranks in different groups number their kernels differently, so on one host time alone must do.
static void take_kernel(struct pass *pass, struct reader *reader) {
    reader->running = enqueue(reader);
    const gpui_job_processes *ranks = gpui_ranks_beside(reader->job_process);
    for (size_t i = 0; i < ranks->count; i++) {
        const struct reader *other = &pass->readers[ranks->items[i]->place];
        if (other != reader && other->running) {
            gpui_compare_participants(other->running, reader->running);
        }
    }
    reader->running->settled = !reader->next.exchange.number;
    if (reader->next.exchange.number) {
        gpui_join_collective(&pass->collectives, &reader->next, reader->running);
    }
}

static void take(struct pass *pass, struct reader *reader) {
    const struct gpui_rank_exchange *next = &reader->next;
    if (next->on_gpu) {
        take_kernel(pass, reader);
    } else if (next->op != GPUI_OP_COLLECTIVE && next->op != GPUI_OP_ROOTED) {
        gpui_messages_add(pass->endpoints, reader->job_process, next,
                          gpui_exchange_blocks(next->op) ? enqueue(reader) : NULL);
    } else if (next->exchange.number) {
        gpui_join_collective(&pass->collectives, next, enqueue(reader));
    }
    drain(pass, reader, MAX_UNSETTLED / reader->job_process->job->members.count);
}

void gpui_match_exchanges(const struct gpui_job *job) {
    struct pass *pass = gpui_allocate(1, sizeof *pass);
    pass->endpoints = gpui_new_endpoints(job);
    struct reader *readers = pass->readers = gpui_allocate(job->members.count, sizeof *readers);
    for (size_t i = 0; i < job->members.count; i++) {
        readers[i].job_process = job->members.items[i];
        readers[i].exchanges = gpui_exchanges_open(readers[i].job_process->process);
        if (gpui_exchanges_next(readers[i].exchanges, &readers[i].next)) {
            *GPUI_APPEND(pass->heap) = &readers[i];
        }
    }
    for (size_t at = pass->heap.count; at-- > 0;) {
        sift_down(pass, at);
    }
    while (pass->heap.count) {
        struct reader *first = pass->heap.items[0];
        take(pass, first);
        if (!gpui_exchanges_next(first->exchanges, &first->next)) {
            pass->heap.items[0] = pass->heap.items[--pass->heap.count];
        }
        sift_down(pass, 0);
    }
    for (size_t i = 0; i < job->members.count; i++) {
        drain(pass, &readers[i], 0);
        gpui_exchanges_close(readers[i].exchanges);
    }
    free(pass->endpoints);
    free(readers);
    free((void *)pass->heap.items);
    free(pass);
}
