// Reads varints with no check on each byte. The caller compares its place with the end after each
// record, and leaves GPUI_OVERREAD_BYTES readable behind the end.
#ifndef GPUI_TRACE_VARINTS_H
#define GPUI_TRACE_VARINTS_H

#include <string.h>

#include "common/format/codec.h"
#include "common/system/hot.h"

enum {
    // A record's 64 fields, and the few numbers around them.
    GPUI_OVERREAD_BYTES = 80 * GPUI_MAX_VARINT_BYTES
};

#define GPUI_KNOWN_FIELDS ((UINT64_C(1) << GPUI_MAX_FIELDS) - 1)

static inline uint64_t gpui_zigzag(uint64_t change) {
    return change << 1 ^ -(change >> 63);
}

static inline uint64_t gpui_unzigzag(uint64_t value) {
    return value >> 1 ^ -(value & 1);
}

// Up to four bytes take no branch on their length, which is as good as random. One that never ends
// clears `whole`.
static inline uint64_t gpui_take_varint(const uint8_t **at, bool *whole) {
    uint32_t word;
    memcpy(&word, *at, sizeof word);
    uint32_t stops = ~word & 0x80808080;
    if (GPUI_LIKELY(stops != 0)) {
        *at += (unsigned)__builtin_ctz(stops) / 8 + 1;
        word &= stops ^ (stops - 1);
        word = (word & 0x007f007f) | (word & 0x7f007f00) >> 1;
        return (uint16_t)word | word >> 16 << 14;
    }
    uint64_t value = 0; // with no call, for which every caller would have to save its registers
    for (size_t i = 0; i < GPUI_MAX_VARINT_BYTES; i++) {
        value |= (uint64_t)((*at)[i] & 0x7f) << 7 * i;
        if ((*at)[i] < 0x80) {
            *at += i + 1;
            return value;
        }
    }
    *whole = false;
    return 0;
}

// For one whose length follows the program's loop, which the processor learns to foresee.
static inline uint64_t gpui_take_regular_varint(const uint8_t **at, bool *whole) {
    const uint8_t *bytes = *at;
    if (bytes[0] < 0x80) {
        *at += 1;
        return bytes[0];
    }
    if (bytes[1] < 0x80) {
        *at += 2;
        return bytes[0] - 0x80U + ((uint64_t)bytes[1] << 7);
    }
    return gpui_take_varint(at, whole);
}

// What the first byte of a zigzag varint gives.
#define GPUI_LOW_1(byte) (int8_t)((byte) % 2 ? -((byte) % 128 + 1) / 2 : (byte) % 128 / 2)
#define GPUI_LOW_4(byte)                                                                           \
    GPUI_LOW_1(byte), GPUI_LOW_1((byte) + 1), GPUI_LOW_1((byte) + 2), GPUI_LOW_1((byte) + 3)
#define GPUI_LOW_16(byte)                                                                          \
    GPUI_LOW_4(byte), GPUI_LOW_4((byte) + 4), GPUI_LOW_4((byte) + 8), GPUI_LOW_4((byte) + 12)
#define GPUI_LOW_64(byte)                                                                          \
    GPUI_LOW_16(byte), GPUI_LOW_16((byte) + 16), GPUI_LOW_16((byte) + 32), GPUI_LOW_16((byte) + 48)

// A regular one that is a difference. Each further byte flips its bits, and the bit that announced
// it.
static inline uint64_t gpui_take_change(const uint8_t **at, bool *whole) {
    static const int8_t lows[256] = {GPUI_LOW_64(0), GPUI_LOW_64(64), GPUI_LOW_64(128),
                                     GPUI_LOW_64(192)};
    const uint8_t *bytes = *at;
    uint64_t change = (uint64_t)(int64_t)lows[bytes[0]];
    if (bytes[0] < 0x80) {
        *at += 1;
        return change;
    }
    change ^= (uint64_t)bytes[1] << 6;
    if (bytes[1] < 0x80) {
        *at += 2;
        return change;
    }
    if (bytes[2] < 0x80) {
        *at += 3;
        return change ^ (uint64_t)(bytes[2] ^ 1U) << 13;
    }
    return gpui_unzigzag(gpui_take_varint(at, whole));
}

// Adds a difference to each known field in `mask`.
__attribute__((always_inline)) static inline void
gpui_take_changes(const uint8_t **at, bool *whole, uint64_t mask, union gpui_fields *fields) {
    mask &= GPUI_KNOWN_FIELDS;
    if (GPUI_LIKELY((~mask & 3) == 0)) {
        fields->span.start_ns += gpui_unzigzag(gpui_take_varint(at, whole));
        fields->span.duration_ns += gpui_unzigzag(gpui_take_varint(at, whole));
        mask -= 3;
    }
    for (; mask; mask &= mask - 1) {
        fields->words[(unsigned)__builtin_ctzll(mask)] += gpui_take_change(at, whole);
    }
}

// Steps over the differences of the fields that a later version has added.
static inline void gpui_take_later_changes(const uint8_t **at, bool *whole, uint64_t mask) {
    for (uint64_t later = mask >> GPUI_MAX_FIELDS; later; later &= later - 1) {
        gpui_take_varint(at, whole);
    }
}

#endif
