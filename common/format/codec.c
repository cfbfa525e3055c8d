#include "common/format/codec.h"

#include <string.h>

size_t gpui_varint_put(uint8_t *out, uint64_t value) {
    size_t size = 0;
    for (; value >= 0x80; value >>= 7) {
        out[size++] = (uint8_t)(value | 0x80);
    }
    out[size++] = (uint8_t)value;
    return size;
}

bool gpui_varint_take(struct gpui_bytes *input, uint64_t *value) {
    uint64_t sum = 0;
    for (size_t i = 0; i < input->size && i < GPUI_MAX_VARINT_BYTES; i++) {
        uint8_t byte = input->data[i];
        sum |= (uint64_t)(byte & 0x7f) << (7 * i);
        if (byte < 0x80) {
            input->data += i + 1;
            input->size -= i + 1;
            *value = sum;
            return true;
        }
    }
    return false;
}

static size_t field_count(unsigned kind) {
    size_t bytes = sizeof(struct gpui_name);
    if (gpui_kind_in(kind, GPUI_CALL_MASK)) {
        bytes = sizeof(struct gpui_call);
    } else if (gpui_kind_in(kind, GPUI_WORK_MASK)) {
        bytes = sizeof(struct gpui_work);
    } else if (kind == GPUI_THREAD_SAMPLE || kind == GPUI_HOST_THREAD) {
        bytes = sizeof(struct gpui_thread_sample);
    } else if (kind == GPUI_HOST_PROCESS) {
        bytes = sizeof(struct gpui_process_sample);
    } else if (kind == GPUI_SIGNAL) {
        bytes = sizeof(struct gpui_signal);
    } else if (kind == GPUI_EXCHANGE) {
        bytes = sizeof(struct gpui_exchange);
    } else if (kind == GPUI_MIGRATION) {
        bytes = sizeof(struct gpui_migration);
    } else if (kind == GPUI_RANGE) {
        bytes = sizeof(struct gpui_range);
    }
    return bytes / sizeof(uint64_t);
}

size_t gpui_encode(struct gpui_codec *codec, unsigned kind, const union gpui_fields *fields,
                   struct gpui_bytes tail, uint8_t *out) {
    uint64_t zeros[sizeof(struct gpui_name) / sizeof(uint64_t)] = {0};
    uint64_t *previous = kind < GPUI_EVENT_KINDS ? codec->previous[kind].words : zeros;
    uint8_t changes[GPUI_MAX_FIELDS * GPUI_MAX_VARINT_BYTES];
    size_t changes_size = 0;
    uint64_t mask = 0;
    for (size_t i = 0, count = field_count(kind); i < count; i++) {
        uint64_t change = fields->words[i] - previous[i];
        if (change) {
            mask |= UINT64_C(1) << i;
            previous[i] = fields->words[i];
            changes_size += gpui_varint_put(changes + changes_size, change << 1 ^ -(change >> 63));
        }
    }
    uint8_t packed_mask[GPUI_MAX_VARINT_BYTES];
    size_t mask_size = gpui_varint_put(packed_mask, mask);

    size_t size = 0;
    out[size++] = (uint8_t)kind;
    size += gpui_varint_put(out + size, mask_size + changes_size + tail.size);
    memcpy(out + size, packed_mask, mask_size);
    size += mask_size;
    memcpy(out + size, changes, changes_size);
    size += changes_size;
    if (tail.size) {
        memcpy(out + size, tail.data, tail.size);
    }
    return size + tail.size;
}

bool gpui_decode(struct gpui_codec *codec, struct gpui_bytes *input, struct gpui_record *record) {
    if (input->size == 0) {
        return false;
    }
    unsigned kind = input->data[0];
    struct gpui_bytes rest = {input->data + 1, input->size - 1};
    uint64_t size = 0;
    if (!gpui_varint_take(&rest, &size) || size > rest.size) {
        return false;
    }
    struct gpui_bytes body = {rest.data, size};
    uint64_t mask = 0;
    if (!gpui_varint_take(&body, &mask)) {
        return false;
    }
    union gpui_fields *fields = &record->fields;
    if (kind < GPUI_EVENT_KINDS) {
        fields = &codec->previous[kind];
    } else {
        memset(fields, 0, sizeof *fields);
    }
    for (; mask; mask &= mask - 1) {
        uint64_t change = 0;
        if (!gpui_varint_take(&body, &change)) {
            return false;
        }
        int field = __builtin_ctzll(mask);
        if (field < GPUI_MAX_FIELDS) { // the others are a later version's
            fields->words[field] += change >> 1 ^ -(change & 1);
        }
    }
    if (kind < GPUI_EVENT_KINDS) {
        record->fields = *fields;
    }
    record->kind = kind;
    record->tail = body;
    *input = (struct gpui_bytes){rest.data + size, rest.size - size};
    return true;
}
