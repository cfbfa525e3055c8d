// Packs records: kind, length, a mask of the fields that changed, their differences, and a tail.
#ifndef GPUI_FORMAT_CODEC_H
#define GPUI_FORMAT_CODEC_H

#include <stddef.h>

#include "common/format/records.h"

enum {
    GPUI_MAX_VARINT_BYTES = 10,
    // All of a record but its tail.
    GPUI_MAX_PACKED_BYTES = 1 + (2 + GPUI_MAX_FIELDS) * GPUI_MAX_VARINT_BYTES,
    GPUI_MAX_TAIL_BYTES = 16384,
};

// The last event of each kind. All zeros at the start of a chunk, so that chunks stand alone.
struct gpui_codec {
    union gpui_fields previous[GPUI_EVENT_KINDS];
};

struct gpui_bytes {
    const uint8_t *data;
    size_t size;
};

struct gpui_record {
    unsigned kind;
    union gpui_fields fields;
    struct gpui_bytes tail;
};

size_t gpui_varint_put(uint8_t *out, uint64_t value);
bool gpui_varint_take(struct gpui_bytes *input, uint64_t *value);

// `out` has room for GPUI_MAX_PACKED_BYTES and the tail. Returns the bytes written.
size_t gpui_encode(struct gpui_codec *codec, unsigned kind, const union gpui_fields *fields,
                   struct gpui_bytes tail, uint8_t *out);

// Takes one record off the input. False if the input does not start with a whole one.
bool gpui_decode(struct gpui_codec *codec, struct gpui_bytes *input, struct gpui_record *record);

#endif
