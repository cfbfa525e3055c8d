#include "libgpuinterpose/recorder/consumer.h"

#include <stdlib.h>
#include <string.h>

#include "libgpuinterpose/buffers/pool.h"
#include "libgpuinterpose/recorder/trace_file.h"

enum {
    // A writer counts an event before it commits it, and seldom is caught between the two twice.
    SNAPSHOT_TRIES = 8,
    // 16 MiB a round, so that the pool does not fill meanwhile.
    MOST_MOVES = 512,
};

// What the file has of each shared chunk. All zeros: nothing.
static struct saved {
    uint32_t slot_plus_one;
    struct gpui_chunk_header header;
} saved_chunks[GPUI_POOL_CHUNKS];

struct taken {
    uint32_t index;
    uint32_t sequence;
};

#define LOAD(field) __atomic_load_n(&shared->field, __ATOMIC_RELAXED)

// The length first, so that the counts and the times cover all before it.
static struct gpui_chunk_header snapshot(const struct gpui_chunk_header *shared) {
    struct gpui_chunk_header header = {0};
    for (int tries = 0; tries < SNAPSHOT_TRIES; tries++) {
        header.committed_bytes = __atomic_load_n(&shared->committed_bytes, __ATOMIC_ACQUIRE);
        header.open_start_ns = __atomic_load_n(&shared->open_start_ns, __ATOMIC_ACQUIRE);
        header.open_api = LOAD(open_api);
        header.open_tid = LOAD(open_tid);
        header.open_polls = LOAD(open_polls);
        header.first_ns = LOAD(first_ns);
        header.last_ns = LOAD(last_ns);
        for (int kind = 0; kind < GPUI_EVENT_KINDS; kind++) {
            header.counts[kind] = LOAD(counts[kind]);
        }
        if (header.committed_bytes == LOAD(committed_bytes)) {
            break;
        }
    }
    header.sequence = LOAD(sequence);
    header.holds_names = LOAD(holds_names);
    return header;
}

// Returns the chunk's header as it is now.
static const struct gpui_chunk_header *save(const struct gpui_chunk *shared, struct saved *saved) {
    static struct gpui_chunk copy;
    struct gpui_chunk_header *header = &copy.header;
    *header = snapshot(&shared->header);
    uint32_t from_bytes = saved->header.committed_bytes;
    if (header->committed_bytes < from_bytes || header->committed_bytes > sizeof copy.payload) {
        header->committed_bytes = from_bytes;
    }
    header->magic = saved->header.magic;
    header->checksum = saved->header.checksum;
    header->records_checksum = saved->header.records_checksum;
    if (saved->slot_plus_one ? memcmp(header, &saved->header, sizeof *header) == 0
                             : !header->committed_bytes && !header->open_start_ns) {
        return header;
    }
    memcpy(copy.payload + from_bytes, shared->payload + from_bytes,
           header->committed_bytes - from_bytes);
    if (saved->slot_plus_one) {
        gpui_file_update_chunk(saved->slot_plus_one - 1, &copy, from_bytes);
    } else {
        saved->slot_plus_one = gpui_file_add_chunk(&copy) + 1;
    }
    if (saved->slot_plus_one) {
        saved->header = *header;
    }
    return header;
}

static void consume(size_t index, bool last) {
    bool full = __atomic_load_n(&gpui_shared->states[index], __ATOMIC_ACQUIRE) == GPUI_CHUNK_FULL;
    struct saved *saved = &saved_chunks[index];
    const struct gpui_chunk_header *header = save(&gpui_shared->chunks[index], saved);
    if (!saved->slot_plus_one && (full || last)) {
        gpui_file_count_lost(header);
    }
    bool names_wait = header->holds_names && header->committed_bytes && !saved->slot_plus_one;
    if (full && !names_wait) {
        if (saved->slot_plus_one && !header->holds_names) {
            gpui_file_retire(saved->slot_plus_one - 1);
        }
        *saved = (struct saved){0};
        gpui_pool_free(index);
    }
}

static int by_sequence(const void *left, const void *right) {
    uint32_t a = ((const struct taken *)left)->sequence;
    uint32_t b = ((const struct taken *)right)->sequence;
    return (a > b) - (a < b);
}

static void give_room_back(void) {
    struct gpui_chunk_move move;
    for (int moves = 0; moves < MOST_MOVES && gpui_file_shrink(&move); moves++) {
        for (size_t index = 0; index < GPUI_POOL_CHUNKS; index++) {
            if (saved_chunks[index].slot_plus_one == move.from + 1) {
                saved_chunks[index].slot_plus_one = move.to + 1;
            }
        }
    }
}

void gpui_consume_chunks(bool last) {
    static struct taken taken[GPUI_POOL_CHUNKS];
    __atomic_store_n(&gpui_shared->filled_chunks, 0, __ATOMIC_RELAXED);
    size_t count = 0;
    for (uint32_t index = 0; index < GPUI_POOL_CHUNKS; index++) {
        if (__atomic_load_n(&gpui_shared->states[index], __ATOMIC_ACQUIRE) != GPUI_CHUNK_FREE) {
            taken[count++] = (struct taken){index, gpui_shared->chunks[index].header.sequence};
        }
    }
    qsort(taken, count, sizeof *taken, by_sequence);
    for (size_t i = 0; i < count; i++) {
        consume(taken[i].index, last);
    }
    give_room_back();
}
