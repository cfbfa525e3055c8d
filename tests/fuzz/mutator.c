// Changed bytes seldom pass a checksum, or a chunk's own account of its events. So most changes are
// made to decoded records, and the rest is worked out again.
#include <string.h>

#include "tests/fuzz/fuzzer.h"

enum {
    MAX_RECORDS = GPUI_CHUNK_PAYLOAD_BYTES / 3,
    MAX_CHANGES_BITS = 5,
    MAX_TAIL_GROWTH = 300,
};

static struct parts parts;
static struct gpui_record records[MAX_RECORDS];
static size_t record_count;
static uint64_t random_state;

static uint64_t below(uint64_t limit) {
    random_state = random_state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (random_state >> 16) % limit;
}

static uint64_t changed(uint64_t value) {
    uint64_t power = UINT64_C(1) << below(64);
    const uint64_t choices[] = {
        0,
        below(8),
        below(600),
        UINT64_MAX,
        UINT32_MAX,
        power,
        power - 1,
        value ^ power,
        value * 2,
        value + below(17) - 8,
        value + below(power),
        value / 2,
    };
    return choices[below(GPUI_COUNT_OF(choices))];
}

static void change_word(void *bytes, size_t size) {
    size_t width = below(2) ? sizeof(uint32_t) : sizeof(uint64_t);
    uint8_t *place = (uint8_t *)bytes + below(size / width) * width;
    uint64_t value = 0;
    memcpy(&value, place, width);
    value = changed(value);
    memcpy(place, &value, width);
}

static void change_bytes(uint8_t *bytes, size_t size) {
    if (size && below(2)) {
        bytes[below(size)] = (uint8_t) "\x1b\r\x7f\xc2\xff%`\" "[below(10)];
    } else if (size) {
        LLVMFuzzerMutate(bytes, size, size);
    }
}

static void change_header(struct part *part) {
    struct gpui_header *header = &part->header;
    char *texts[] = {header->boot_id,  header->host,       header->user,
                     header->label,    header->job,        header->light_reason,
                     header->unwinder, header->executable, header->command};
    char *text = texts[below(GPUI_COUNT_OF(texts))];
    size_t text_at = (size_t)(text - (char *)header);
    switch (below(6)) {
    case 0:
        change_bytes((uint8_t *)text, strnlen(text, sizeof header->boot_id - 1) + 1);
        break;
    case 1:
        memset(text, (int)below(256), below(offsetof(struct gpui_header, world_size) - text_at));
        break;
    case 2:
        change_word(&header->world_size, sizeof *header - offsetof(struct gpui_header, world_size));
        break;
    case 3:
        part->section.value = (uint16_t)below(8);
        header->flags ^= 1U << below(12);
        break;
    default:
        change_word(&header->level,
                    offsetof(struct gpui_header, boot_id) - offsetof(struct gpui_header, level));
    }
}

// One record, or many of its kind, since most of the analysis heeds only what repeats.
static void change_field(size_t first) {
    unsigned kind = records[first].kind;
    size_t field = below(below(2) ? GPUI_MAX_FIELDS : kind < GPUI_EVENT_KINDS ? 12 : 3);
    uint64_t old = records[first].fields.words[field];
    uint64_t new = below(8) ? changed(old) : records[below(record_count)].fields.words[field];
    size_t stride = below(3) ? 1 + below(2) * below(8) : record_count;
    bool shifts = below(2);
    bool only_equal = below(4) == 0;
    for (size_t i = stride == 1 && below(2) ? 0 : first; i < record_count; i += stride) {
        uint64_t *word = &records[i].fields.words[field];
        if (records[i].kind == kind && (!only_equal || *word == old)) {
            *word = shifts ? *word + (new - old) : new;
        }
    }
}

static void change_tail(struct gpui_record *record) {
    static uint8_t tail[GPUI_CHUNK_BYTES + MAX_TAIL_GROWTH];
    size_t size = record->tail.size;
    memcpy(tail, record->tail.data, size);
    if (size > GPUI_MAX_TAIL_BYTES &&
        below(8)) { // a history: words, of which the first matter most
        for (uint64_t left = 1 + below(32); left; left--) {
            change_word(tail, (size_t)GPUI_MAX_TAIL_BYTES >> below(11));
        }
    } else if (below(2)) {
        size = LLVMFuzzerMutate(tail, size, size + MAX_TAIL_GROWTH);
    } else {
        change_bytes(tail, size);
    }
    record->tail = (struct gpui_bytes){tail, size};
}

// Removes a run of records, or repeats it.
static void move_records(size_t from) {
    size_t to = below(record_count + 1);
    size_t count = gpui_min(record_count - from, MAX_RECORDS - to);
    memmove(&records[to], &records[from], count * sizeof *records);
    record_count = to + count;
}

static void encode(struct gpui_chunk *chunk) {
    struct gpui_chunk_header *header = &chunk->header;
    struct gpui_codec codec = {0};
    header->committed_bytes = 0;
    header->first_ns = UINT64_MAX;
    header->last_ns = 0;
    memset(header->counts, 0, sizeof header->counts);
    for (const struct gpui_record *record = records; record < records + record_count; record++) {
        size_t used = header->committed_bytes;
        if (used + GPUI_MAX_PACKED_BYTES + record->tail.size > sizeof chunk->payload) {
            return;
        }
        header->committed_bytes += (uint32_t)gpui_encode(&codec, record->kind, &record->fields,
                                                         record->tail, chunk->payload + used);
        if (record->kind < GPUI_EVENT_KINDS) {
            header->counts[record->kind]++;
            header->first_ns = gpui_min(header->first_ns, record->fields.span.start_ns);
            header->last_ns = gpui_max(header->last_ns, gpui_span_end(record->fields.span));
        }
    }
}

static void decode(const struct gpui_chunk *chunk) {
    static struct gpui_chunk before; // the records' tails point here
    before = *chunk;
    struct gpui_bytes input = {before.payload,
                               gpui_min(before.header.committed_bytes, sizeof before.payload)};
    struct gpui_codec codec = {0};
    record_count = 0;
    while (record_count < MAX_RECORDS && gpui_decode(&codec, &input, &records[record_count])) {
        record_count++;
    }
}

static void change_records(struct gpui_chunk *chunk) {
    decode(chunk);
    if (!record_count) {
        return;
    }
    size_t at = below(record_count);
    uint64_t choice = below(12);
    if (choice == 0) {
        move_records(at);
    } else if (choice == 1) {
        records[at].kind = (records[at].kind & GPUI_NAME_TEXT) + (unsigned)below(GPUI_EVENT_KINDS);
    } else if (choice < 8 && records[at].kind >= GPUI_NAME_TEXT) {
        change_tail(&records[at]);
    } else {
        change_field(at);
    }
    encode(chunk);
}

// Thins out every process alike. Smaller inputs run faster, and libFuzzer prefers them.
static void thin_out(void) {
    uint64_t kept_ns = UINT64_C(1) << (24 + below(7));
    uint64_t kinds = below(2) ? UINT64_MAX : below(UINT64_C(1) << GPUI_EVENT_KINDS);
    for (struct part *part = parts.items; part < parts.items + parts.count; part++) {
        if (part->section.kind != GPUI_SECTION_CHUNK || part->chunk.header.holds_names) {
            continue;
        }
        decode(&part->chunk);
        size_t kept = 0;
        for (size_t i = 0; i < record_count; i++) {
            uint64_t age_ns =
                gpui_between(records[i].fields.span.start_ns, part->chunk.header.last_ns);
            if (age_ns < kept_ns || !gpui_kind_in(records[i].kind, (unsigned)kinds)) {
                records[kept++] = records[i];
            }
        }
        record_count = kept;
        encode(&part->chunk);
    }
}

static void change_part(struct part *part) {
    uint64_t choice = below(32);
    if (choice == 0 && parts.count < MAX_PARTS) {
        parts.items[parts.count++] = *part;
    } else if (choice == 1 && part != parts.items) {
        parts.count--;
        memmove(part, part + 1, (size_t)(parts.items + parts.count - part) * sizeof *part);
    } else if (part->section.kind == GPUI_SECTION_PROCESS) {
        change_header(part);
    } else if (choice < 4) {
        change_word(&part->chunk.header, sizeof part->chunk.header);
    } else if (choice == 4) {
        change_bytes(part->chunk.payload,
                     gpui_min(part->chunk.header.committed_bytes, sizeof part->chunk.payload));
    } else if (choice == 5) {
        part->packed = !part->packed;
    } else if (choice < 9 && part->packed) {
        part->fault_at = below(GPUI_CHUNK_BYTES);
        part->fault = (uint8_t)below(256);
    } else {
        change_records(&part->chunk);
    }
}

size_t mutate_file(uint8_t *data, size_t size, size_t room, unsigned seed,
                   size_t (*write)(const struct part *, size_t, uint8_t *, size_t)) {
    random_state = seed;
    parts_read(&parts, (struct gpui_bytes){data, size});
    if (!parts.count || below(16) == 0) {
        return size && below(4) == 0 ? below(size) : LLVMFuzzerMutate(data, size, room);
    }
    if (below(8) == 0) {
        thin_out();
    }
    for (uint64_t left = 1 + below(2U << below(MAX_CHANGES_BITS)); left; left--) {
        change_part(&parts.items[below(parts.count)]);
    }
    return write(parts.items, parts.count, data, room);
}
