#include "libgpuinterpose/recorder/history.h"

#include <string.h>

#include "libgpuinterpose/buffers/pool.h"

_Static_assert(GPUI_HISTORY_PART_BYTES + GPUI_MAX_PACKED_BYTES <= GPUI_CHUNK_PAYLOAD_BYTES,
               "a part fits a chunk");

static struct gpui_history history;
static uint32_t sequences[GPUI_HISTORY_PARTS];

void gpui_history_fold(const struct gpui_header *header, const struct gpui_chunk *chunk) {
    if (!history.epoch_ns) {
        gpui_history_start(&history, header->anchor_ns, header->pid);
    }
    struct gpui_codec codec = {0};
    size_t size = chunk->header.committed_bytes;
    struct gpui_bytes input = {chunk->payload, size <= sizeof chunk->payload ? size : 0};
    for (struct gpui_record record; gpui_decode(&codec, &input, &record);) {
        gpui_history_add(&history, record.kind, &record.fields);
    }
}

void gpui_history_part(size_t number, struct gpui_chunk *chunk) {
    sequences[number] = sequences[number] ? sequences[number] : gpui_pool_next_sequence();
    struct gpui_bytes part = {(const uint8_t *)&history + number * GPUI_HISTORY_PART_BYTES,
                              GPUI_HISTORY_PART_BYTES};
    memset(chunk, 0, sizeof *chunk);
    size_t size = gpui_encode(NULL, GPUI_NAME_HISTORY, &(union gpui_fields){.name.id = number},
                              part, chunk->payload);
    chunk->header = (struct gpui_chunk_header){.committed_bytes = (uint32_t)size,
                                               .sequence = sequences[number],
                                               .first_ns = UINT64_MAX,
                                               .holds_names = true};
}
