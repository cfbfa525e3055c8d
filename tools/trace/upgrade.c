#include "tools/trace/upgrade.h"

#include <stddef.h>
#include <string.h>

#include "tools/trace/support.h"

enum {
    V1_EVENT_KINDS = 16,
    V1_DROPPED_AT = 112,
};

struct v1_chunk_header {
    uint32_t magic;
    uint32_t committed_bytes;
    uint64_t sequence;
    uint64_t first_ns;
    uint64_t last_ns;
    uint64_t open_start_ns;
    uint32_t open_api;
    uint32_t open_tid;
    uint32_t holds_names;
    uint32_t open_polls;
    uint32_t counts[V1_EVENT_KINDS];
};

_Static_assert(sizeof(struct v1_chunk_header) == sizeof(struct gpui_chunk_header),
               "records start at the same place in both versions");

void gpui_upgrade_header(struct gpui_header *header) {
    if (header->version == 1) {
        uint8_t *dropped = (uint8_t *)header + V1_DROPPED_AT;
        memset(header->dropped, 0, sizeof header->dropped);
        memcpy(header->dropped, dropped, V1_EVENT_KINDS * sizeof(uint64_t));
        memset(dropped, 0, V1_EVENT_KINDS * sizeof(uint64_t));
    }
    header->version = GPUI_TRACE_VERSION;
}

// A number that does not fit is damage, and stays impossible.
static uint16_t narrow(uint32_t number) {
    return (uint16_t)gpui_min(number, UINT16_MAX);
}

void gpui_upgrade_chunk_header(uint32_t version, struct gpui_chunk_header *header) {
    if (version != 1) {
        return;
    }
    struct v1_chunk_header old;
    memcpy(&old, header, sizeof old);
    *header = (struct gpui_chunk_header){.magic = old.magic,
                                         .committed_bytes = old.committed_bytes,
                                         .sequence = (uint32_t)old.sequence,
                                         .first_ns = old.first_ns,
                                         .last_ns = old.last_ns,
                                         .open_start_ns = old.open_start_ns,
                                         .open_api = narrow(old.open_api),
                                         .holds_names = narrow(old.holds_names),
                                         .open_tid = old.open_tid,
                                         .open_polls = old.open_polls};
    for (size_t kind = 0; kind < V1_EVENT_KINDS; kind++) {
        header->counts[kind] = narrow(old.counts[kind]);
    }
}
