#include "common/format/checksum.h"

#include <pthread.h>
#include <string.h>

#define POLYNOMIAL UINT32_C(0xedb88320)

// The remainder of each byte with 0 to 7 zero bytes after it, so that a step takes a whole word.
static uint32_t remainders[8][256];

static void fill_remainders(void) {
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t remainder = byte;
        for (int zeros = 0; zeros < 8; zeros++) {
            for (int bit = 0; bit < 8; bit++) {
                remainder = remainder >> 1 ^ (remainder & 1 ? POLYNOMIAL : 0);
            }
            remainders[zeros][byte] = remainder;
        }
    }
}

uint32_t gpui_crc32(uint32_t crc, const void *data, size_t size) {
    static pthread_once_t filled = PTHREAD_ONCE_INIT;
    pthread_once(&filled, fill_remainders);
    const uint8_t *at = data;
    crc = ~crc;
    for (uint64_t word = 0; size >= sizeof word; at += sizeof word, size -= sizeof word) {
        memcpy(&word, at, sizeof word);
        word ^= crc;
        crc = 0;
#pragma GCC unroll 8
        for (int i = 0; i < 8; i++) {
            crc ^= remainders[7 - i][word >> 8 * i & 0xff];
        }
    }
    for (; size; size--) {
        crc = crc >> 8 ^ remainders[0][(crc ^ *at++) & 0xff];
    }
    return ~crc;
}

static uint32_t crc_without_field(const void *data, size_t size, size_t field_at) {
    static const uint32_t zero;
    size_t after = field_at + sizeof zero;
    uint32_t crc = gpui_crc32(gpui_crc32(0, data, field_at), &zero, sizeof zero);
    return gpui_crc32(crc, (const uint8_t *)data + after, size - after);
}

uint32_t gpui_header_checksum(const union gpui_header_page *page) {
    return crc_without_field(page, sizeof *page, offsetof(struct gpui_header, checksum));
}

uint32_t gpui_chunk_header_checksum(const struct gpui_chunk_header *header) {
    return crc_without_field(header, sizeof *header, offsetof(struct gpui_chunk_header, checksum));
}
