#include "tools/analysis/scan/transfers/staging.h"

#include "tools/analysis/scan/calls.h"

enum {
    REMEMBERED = 32,
    MAX_BUFFERS = 4096,
    // A program may pack a message from its copies, which are then known by their place and size:
    // with no launch in between, and within this factor.
    MAX_SIZE_RATIO = 4,
    // No host fills a buffer faster than this.
    FILL_BYTES_PER_NS = 50,
};

// A copy, or a message that came in.
struct handover {
    uint64_t buffer;
    uint64_t bytes;
    uint64_t party; // the device, or the rank
    uint64_t launches;
    uint64_t outside_ns; // the search's, at that time
    bool counted;
};

struct gpui_staging_search {
    struct gpui_staging *found;
    uint64_t launches;
    uint64_t calls_until_ns;
    uint64_t outside_ns; // all the time between calls so far
    struct handover uploads[REMEMBERED];
    size_t upload_count;
    struct handover downloads[REMEMBERED];
    size_t download_count;
    struct handover messages[REMEMBERED];
    size_t message_count;
    uint64_t in_mpi_until_ns;
    uint64_t mpi_peer;
};

struct gpui_staging_search *gpui_staging_search_start(struct gpui_staging *found) {
    struct gpui_staging_search *search = gpui_allocate(1, sizeof *search);
    search->found = found;
    return search;
}

static void count(struct gpui_staging *staging, struct gpui_peer_flow wanted, uint64_t buffer,
                  uint64_t bytes) {
    size_t at = 0;
    for (; at < staging->peer_flows.count; at++) {
        const struct gpui_peer_flow *peer_flow = &staging->peer_flows.items[at];
        if (peer_flow->way == wanted.way && peer_flow->device == wanted.device &&
            peer_flow->other == wanted.other) {
            break;
        }
    }
    if (at == GPUI_MAX_PEER_FLOWS) {
        return;
    }
    if (at == staging->peer_flows.count) {
        *GPUI_APPEND(staging->peer_flows) = wanted;
    }
    staging->peer_flows.items[at].copies++;
    staging->peer_flows.items[at].bytes += bytes;
    if (staging->by_buffer.count < MAX_BUFFERS) {
        *gpui_lookup(&staging->by_buffer, &buffer, sizeof buffer) = at + 1;
    }
}

static bool overlaps(const struct handover *earlier, uint64_t buffer, uint64_t bytes) {
    return buffer && earlier->buffer && earlier->buffer < buffer + gpui_max(bytes, 1) &&
           buffer < earlier->buffer + gpui_max(earlier->bytes, 1);
}

static bool looks_packed(const struct gpui_staging_search *search, const struct handover *earlier,
                         uint64_t bytes) {
    return earlier->launches == search->launches && bytes >= GPUI_MIN_LINK_BYTES / MAX_SIZE_RATIO &&
           gpui_max(bytes, earlier->bytes) <= MAX_SIZE_RATIO * gpui_min(bytes, earlier->bytes);
}

static struct handover *back_in(struct handover *ring, size_t count, size_t back) {
    return back <= gpui_min(count, REMEMBERED) ? &ring[(count - back) % REMEMBERED] : NULL;
}

// A program that gives each GPU a batch in turn may take the result back into the batch's buffer,
// and fill that anew.
static bool may_be_refilled(struct gpui_staging_search *search, const struct handover *download) {
    bool was_input = false;
    const struct handover *upload = NULL;
    for (size_t back = 1; (upload = back_in(search->uploads, search->upload_count, back)); back++) {
        was_input |=
            upload->party == download->party && overlaps(upload, download->buffer, download->bytes);
    }
    return was_input &&
           search->outside_ns - download->outside_ns > download->bytes / FILL_BYTES_PER_NS;
}

static void add_hand_over(struct gpui_staging_search *search, const struct gpui_call *call,
                          uint64_t device) {
    struct handover *download = NULL;
    for (size_t back = 1; (download = back_in(search->downloads, search->download_count, back));
         back++) {
        if (!overlaps(download, call->object, call->bytes)) {
            continue;
        }
        if (download->party != device && !may_be_refilled(search, download)) {
            struct gpui_peer_flow peer_flow = {GPUI_BY_HAND, download->party, device, 0, 0};
            count(search->found, peer_flow, call->object, call->bytes);
            if (!download->counted) {
                count(search->found, peer_flow, download->buffer, download->bytes);
            }
            download->counted = true;
            return;
        }
        if (download->bytes >= call->bytes) {
            return;
        } // else the buffer was gathered from several
    }
}

static void add_upload(struct gpui_staging_search *search, const struct gpui_call *call,
                       uint64_t device) {
    struct handover *earlier = NULL;
    for (size_t back = 1; (earlier = back_in(search->messages, search->message_count, back));
         back++) {
        if (overlaps(earlier, call->object, call->bytes) ||
            looks_packed(search, earlier, call->bytes)) {
            count(search->found, (struct gpui_peer_flow){GPUI_BY_MPI, device, earlier->party, 0, 0},
                  call->object, call->bytes);
            search->found->receives_for_gpu = true;
            return;
        }
    }
    add_hand_over(search, call, device);
}

static void note_access(struct gpui_staging *staging, const struct gpui_call *call) {
    enum {
        ALREADY_ENABLED = 704
    };
    if ((!call->result || call->result == ALREADY_ENABLED) && call->device <= GPUI_MAX_GPUS &&
        call->destination_device <= GPUI_MAX_GPUS) {
        staging->enabled[call->destination_device ? call->device : 0] |=
            UINT64_C(1) << call->destination_device;
    }
}

void gpui_staging_add_call(struct gpui_staging_search *search, enum gpui_op op,
                           const struct gpui_call *call, const struct gpui_route *route) {
    search->outside_ns += gpui_between(search->calls_until_ns, call->span.start_ns);
    search->calls_until_ns = gpui_max(search->calls_until_ns, gpui_span_end(call->span));
    search->launches += gpui_op_kind(op) == GPUI_CALL_LAUNCH;
    if (op == GPUI_OP_PEER_ACCESS) {
        note_access(search->found, call);
    }
    if (!route || call->result) {
        return;
    }
    struct handover copy = {call->object,     call->bytes,        route->device,
                            search->launches, search->outside_ns, false};
    if (route->direction == GPUI_NO_CROSSING) {
        count(search->found,
              (struct gpui_peer_flow){GPUI_BY_PEER_COPY, route->device, route->peer, 0, 0},
              gpui_buffer_of(call), call->bytes);
    } else if (call->span.start_ns < search->in_mpi_until_ns) { // MPI stages for itself
        search->found->sends_from_gpu = true;
        search->found->receives_for_gpu = true;
        count(search->found,
              (struct gpui_peer_flow){GPUI_BY_MPI, route->device, search->mpi_peer, 0, 0},
              call->object, call->bytes);
    } else if (route->direction == GPUI_UPLOAD) {
        add_upload(search, call, route->device);
        search->uploads[search->upload_count++ % REMEMBERED] = copy;
    } else {
        search->downloads[search->download_count++ % REMEMBERED] = copy;
    }
}

void gpui_staging_add_exchange(struct gpui_staging_search *search,
                               const struct gpui_exchange *exchange) {
    bool between_two = exchange->to || exchange->from;
    uint64_t to = between_two ? exchange->to : GPUI_ANY_RANK;
    uint64_t from = between_two ? exchange->from : GPUI_ANY_RANK;
    // In place, one buffer serves both ways.
    uint64_t sent = exchange->sent ? exchange->sent : exchange->received;
    uint64_t received = exchange->received ? exchange->received : exchange->sent;
    search->in_mpi_until_ns = gpui_span_end(exchange->span);
    search->mpi_peer = to ? to : from;
    struct handover *download = NULL;
    for (size_t back = 1;
         to && (download = back_in(search->downloads, search->download_count, back)); back++) {
        if (!download->counted && (overlaps(download, sent, exchange->bytes) ||
                                   looks_packed(search, download, exchange->bytes))) {
            count(search->found, (struct gpui_peer_flow){GPUI_BY_MPI, download->party, to, 0, 0},
                  download->buffer, download->bytes);
            download->counted = true;
            search->found->sends_from_gpu = true;
        }
    }
    if (from && received) {
        search->messages[search->message_count++ % REMEMBERED] =
            (struct handover){received, exchange->bytes, from, search->launches, 0, false};
    }
}

bool gpui_enabled_peer_access(const struct gpui_staging *staging, uint64_t device, uint64_t peer) {
    return staging->enabled[0] || device > GPUI_MAX_GPUS || peer > GPUI_MAX_GPUS ||
           (staging->enabled[device] >> peer & 1) || (staging->enabled[peer] >> device & 1);
}

int gpui_peer_flow_of(const struct gpui_staging *staging, uint64_t buffer) {
    uint32_t id = buffer ? gpui_intern_find(&staging->by_buffer, &buffer, sizeof buffer) : 0;
    return id ? (int)staging->by_buffer.entries[id - 1].value - 1 : -1;
}

void gpui_staging_free(struct gpui_staging *staging) {
    free(staging->peer_flows.items);
    gpui_intern_free(&staging->by_buffer);
}
