#include "libgpuinterpose/recorder/history.h"

#include <string.h>

#include "common/format/history.h"

_Static_assert(GPUI_HISTORY_PART_BYTES + GPUI_MAX_PACKED_BYTES <= GPUI_CHUNK_PAYLOAD_BYTES,
               "a part fits a chunk");

// Untouched, and so free, until the file reaches its bound.
static struct {
    struct gpui_history history;
    struct gpui_codec codec;
    uint8_t *tails[GPUI_HISTORY_PARTS];
    size_t parts;
} kept;

void gpui_history_fold(const struct gpui_header *header, const struct gpui_chunk *chunk) {
    if (!kept.history.epoch_ns) {
        gpui_history_start(&kept.history, header->anchor_ns, header->pid);
    }
    memset(&kept.codec, 0, sizeof kept.codec);
    struct gpui_bytes input = {chunk->payload, chunk->header.committed_bytes};
    for (struct gpui_record record; gpui_decode(&kept.codec, &input, &record);) {
        gpui_history_add(&kept.history, record.kind, &record.fields);
    }
}

bool gpui_history_needs_chunk(void) {
    return kept.history.epoch_ns && kept.parts < GPUI_HISTORY_PARTS;
}

static struct gpui_bytes part(size_t number) {
    return (struct gpui_bytes){(const uint8_t *)&kept.history + number * GPUI_HISTORY_PART_BYTES,
                               GPUI_HISTORY_PART_BYTES};
}

void gpui_history_give_chunk(struct gpui_chunk *chunk) {
    size_t size = gpui_encode(NULL, GPUI_NAME_HISTORY, &(union gpui_fields){.name.id = kept.parts},
                              part(kept.parts), chunk->payload);
    kept.tails[kept.parts++] = chunk->payload + size - GPUI_HISTORY_PART_BYTES;
    __atomic_store_n(&chunk->header.committed_bytes, (uint32_t)size, __ATOMIC_RELEASE);
}

// Only what has changed, so that the other pages stay clean.
void gpui_history_publish(void) {
    enum {
        PIECE_BYTES = 4096
    };
    for (size_t number = 0; number < kept.parts; number++) {
        struct gpui_bytes from = part(number);
        for (size_t at = 0; at < from.size; at += PIECE_BYTES) {
            size_t size = from.size - at < PIECE_BYTES ? from.size - at : PIECE_BYTES;
            if (memcmp(kept.tails[number] + at, from.data + at, size) != 0) {
                memcpy(kept.tails[number] + at, from.data + at, size);
            }
        }
    }
}

void gpui_history_forget(void) {
    if (kept.history.epoch_ns) {
        memset(&kept, 0, sizeof kept);
    }
}
