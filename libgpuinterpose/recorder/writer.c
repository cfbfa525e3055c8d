#include "libgpuinterpose/recorder/writer.h"

#include <string.h>

#include "common/system/hot.h"
#include "libgpuinterpose/recorder/file.h"

static bool make_room(struct gpui_writer *writer, size_t tail_bytes, bool for_names) {
    size_t limit = GPUI_CHUNK_PAYLOAD_BYTES - GPUI_MAX_PACKED_BYTES - tail_bytes;
    if (!writer->chunk || writer->chunk->header.committed_bytes > limit) {
        writer->chunk = gpui_file_swap_chunk(writer->chunk, for_names);
        memset(&writer->codec, 0, sizeof writer->codec);
    }
    return writer->chunk != NULL;
}

static inline void commit(struct gpui_writer *writer, enum gpui_kind kind,
                          const union gpui_fields *fields, struct gpui_bytes tail) {
    struct gpui_chunk *chunk = writer->chunk;
    uint32_t used = chunk->header.committed_bytes;
    used += (uint32_t)gpui_encode(&writer->codec, kind, fields, tail, chunk->payload + used);
    __atomic_store_n(&chunk->header.committed_bytes, used, __ATOMIC_RELEASE);
}

struct gpui_chunk_header *gpui_writer_renew(struct gpui_writer *writer) {
    return make_room(writer, 0, false) ? &writer->chunk->header : NULL;
}

GPUI_HOT void gpui_write_event(struct gpui_writer *writer, enum gpui_kind kind,
                               const union gpui_fields *fields) {
    struct gpui_chunk_header *header = gpui_writer_prepare(writer);
    if (!header) {
        gpui_file_count_dropped(kind, 1);
        return;
    }
    if (fields->span.start_ns < header->first_ns) {
        header->first_ns = fields->span.start_ns;
    }
    if (gpui_span_end(fields->span) > header->last_ns) {
        header->last_ns = gpui_span_end(fields->span);
    }
    header->counts[kind]++;
    commit(writer, kind, fields, (struct gpui_bytes){0});
}

bool gpui_write_name(struct gpui_writer *writer, enum gpui_kind kind, struct gpui_name name,
                     struct gpui_bytes tail) {
    tail.size = tail.size < GPUI_MAX_TAIL_BYTES ? tail.size : GPUI_MAX_TAIL_BYTES;
    if (!make_room(writer, tail.size, true)) {
        return false;
    }
    commit(writer, kind, &(union gpui_fields){.name = name}, tail);
    return true;
}
