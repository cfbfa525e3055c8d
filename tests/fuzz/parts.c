#include "tests/fuzz/parts.h"

#include <string.h>

#include "common/format/checksum.h"
#include "tools/trace/compression.h"
#include "tools/trace/packed_chunk.h"
#include "tools/trace/upgrade.h"

static size_t payload_bytes(const struct part *part) {
    return gpui_min(part->chunk.header.committed_bytes, GPUI_CHUNK_PAYLOAD_BYTES);
}

// Mutations are made in today's format. A process's header comes before its chunks.
static void upgrade(struct part *part) {
    static uint32_t version;
    if (part->section.kind == GPUI_SECTION_PROCESS) {
        struct gpui_header header;
        memcpy(&header, &part->chunk, sizeof header);
        version = header.version;
        gpui_upgrade_header(&header);
        memcpy(&part->chunk, &header, sizeof header);
    } else {
        gpui_upgrade_chunk_header(version, &part->chunk.header);
    }
}

// With the right checksums, so that a mutation reaches the code behind them.
static void write_sealed(const struct part *part, bool is_header, uint8_t *out) {
    static union {
        union gpui_header_page page;
        struct gpui_chunk chunk;
    } copy;
    copy.chunk = part->chunk;
    if (is_header) {
        copy.page.header.checksum = gpui_header_checksum(&copy.page);
    } else {
        copy.chunk.header.records_checksum = gpui_crc32(0, copy.chunk.payload, payload_bytes(part));
        copy.chunk.header.checksum = gpui_chunk_header_checksum(&copy.chunk.header);
    }
    memcpy(out, &copy, is_header ? sizeof copy.page : sizeof copy.chunk);
}

static void read_trace(struct parts *parts, struct gpui_bytes file) {
    for (size_t at = 0; at < file.size && parts->count < MAX_PARTS;) {
        size_t size = at ? GPUI_CHUNK_BYTES : GPUI_HEADER_BYTES;
        struct part *part = memset(&parts->items[parts->count], 0, sizeof *part);
        part->section.kind = at ? GPUI_SECTION_CHUNK : GPUI_SECTION_PROCESS;
        memcpy(&part->chunk, file.data + at, gpui_min(size, file.size - at));
        upgrade(part);
        parts->count += !at || part->chunk.header.magic;
        at += size;
    }
}

static void unpack(struct part *part) {
    static uint8_t packed[GPUI_CHUNK_PAYLOAD_BYTES + GPUI_OVERREAD_BYTES];
    struct gpui_chunk *chunk = &part->chunk;
    struct gpui_packed_reader reader = {0};
    struct gpui_codec codec = {0};
    memcpy(packed, chunk->payload, payload_bytes(part));
    gpui_packed_start(&reader, (struct gpui_bytes){packed, payload_bytes(part)},
                      gpui_chunk_events(&chunk->header));
    size_t size = 0;
    for (const struct gpui_event *event; size + GPUI_MAX_PACKED_BYTES <= sizeof chunk->payload &&
                                         (event = gpui_packed_next(&reader, ~0U));) {
        size += gpui_encode(&codec, event->kind, &event->fields, (struct gpui_bytes){0},
                            chunk->payload + size);
    }
    free(reader.patterns.all.items);
    chunk->header.magic = GPUI_CHUNK_MAGIC;
    chunk->header.committed_bytes = (uint32_t)size;
    part->packed = true;
}

static void pack(const struct part *part, struct gpui_chunk *chunk) {
    static uint8_t records[GPUI_CHUNK_PAYLOAD_BYTES + GPUI_OVERREAD_BYTES];
    memcpy(records, part->chunk.payload, payload_bytes(part));
    size_t size = gpui_pack_chunk((struct gpui_bytes){records, payload_bytes(part)},
                                  gpui_chunk_events(&chunk->header), chunk->payload);
    if (size) {
        chunk->header.magic = GPUI_PACKED_MAGIC;
        chunk->header.committed_bytes = (uint32_t)size;
        chunk->payload[part->fault_at % size] ^= part->fault;
    } else {
        *chunk = part->chunk;
    }
}

static bool read_section(struct part *part, struct gpui_bytes body) {
    size_t header_bytes = sizeof part->chunk.header;
    if (part->section.kind == GPUI_SECTION_PROCESS) {
        bool whole = gpui_decompress(body, &part->chunk, GPUI_HEADER_BYTES);
        upgrade(part);
        return whole;
    }
    if (part->section.kind != GPUI_SECTION_CHUNK || body.size < header_bytes) {
        return part->section.kind == GPUI_SECTION_DAMAGE;
    }
    memcpy(&part->chunk.header, body.data, header_bytes);
    upgrade(part);
    bool whole =
        gpui_decompress((struct gpui_bytes){body.data + header_bytes, body.size - header_bytes},
                        part->chunk.payload, payload_bytes(part));
    if (whole && part->chunk.header.magic == GPUI_PACKED_MAGIC) {
        unpack(part);
    }
    return whole;
}

static void read_merged(struct parts *parts, struct gpui_bytes file) {
    size_t at = sizeof(struct gpui_merged_header);
    while (at + sizeof(struct gpui_section) <= file.size && parts->count < MAX_PARTS) {
        struct part *part = memset(&parts->items[parts->count], 0, sizeof *part);
        memcpy(&part->section, file.data + at, sizeof part->section);
        at += sizeof part->section;
        size_t size = gpui_min(part->section.bytes, file.size - at);
        parts->count += read_section(part, (struct gpui_bytes){file.data + at, size});
        at += size;
    }
}

void parts_read(struct parts *parts, struct gpui_bytes file) {
    parts->count = 0;
    if (file.size >= GPUI_MAGIC_BYTES && !memcmp(file.data, GPUI_MERGED_MAGIC, GPUI_MAGIC_BYTES)) {
        read_merged(parts, file);
    } else {
        read_trace(parts, file);
    }
}

size_t parts_write_trace(const struct part *items, size_t count, uint8_t *out, size_t room) {
    size_t size = 0;
    for (size_t i = 0; i < count; i++) {
        size_t bytes = i ? GPUI_CHUNK_BYTES : GPUI_HEADER_BYTES;
        if (size + bytes > room || (i && items[i].section.kind == GPUI_SECTION_PROCESS)) {
            break;
        }
        write_sealed(&items[i], !i, out + size);
        size += bytes;
    }
    return size;
}

static uint8_t *write_section(const struct part *part, uint8_t *out) {
    struct gpui_section section = part->section;
    uint8_t *body = out + sizeof section;
    uint8_t *end = body;
    if (section.kind == GPUI_SECTION_PROCESS) {
        end +=
            gpui_compress((struct gpui_bytes){(const void *)&part->chunk, GPUI_HEADER_BYTES}, end);
    } else if (section.kind == GPUI_SECTION_CHUNK) {
        section.value = 0; // no checksum
        static struct part stored;
        stored = *part;
        if (part->packed) {
            pack(part, &stored.chunk);
        }
        end = mempcpy(end, &stored.chunk.header, sizeof stored.chunk.header);
        end +=
            gpui_compress((struct gpui_bytes){stored.chunk.payload, payload_bytes(&stored)}, end);
    }
    section.bytes = (uint32_t)(end - body);
    memcpy(out, &section, sizeof section);
    return end;
}

size_t parts_write_merged(const struct part *items, size_t count, uint8_t *out, size_t room) {
    static const struct gpui_merged_header header = {GPUI_MERGED_MAGIC, GPUI_MERGED_VERSION, 0};
    static const struct gpui_section last = {.kind = GPUI_SECTION_END};
    const size_t most_bytes =
        2 * sizeof last + sizeof(struct gpui_chunk_header) + GPUI_MAX_FRAME_BYTES;
    if (room < sizeof header + sizeof last) {
        return 0;
    }
    uint8_t *end = mempcpy(out, &header, sizeof header);
    for (size_t i = 0; i < count && (size_t)(end - out) + most_bytes <= room; i++) {
        end = write_section(&items[i], end);
    }
    memcpy(end, &last, sizeof last);
    return (size_t)(end - out) + sizeof last;
}
