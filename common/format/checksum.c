#include "common/format/checksum.h"

#include <pthread.h>
#include <stdbool.h>
#include <string.h>
#ifdef __x86_64__
#include <cpuid.h>
#include <wmmintrin.h>
#endif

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

static uint32_t divide(uint32_t crc, const uint8_t *at, size_t size) {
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
    return crc;
}

#ifdef __x86_64__
enum {
    LANES = 4,
    FOLD_BYTES = LANES * sizeof(__m128i),
};

// Folds each 64 bytes onto the next by carry-less multiplication, which keeps their remainder.
// `size` is a multiple of that.
__attribute__((target("pclmul"))) static uint32_t fold(uint32_t crc, const uint8_t *at,
                                                       size_t size) {
    // The remainders of x^480 and x^544, with their bits reversed.
    const __m128i factors = _mm_set_epi64x(0x1c6e41596, 0x154442bd4);
    __m128i lanes[LANES];
    memcpy(lanes, at, FOLD_BYTES);
    lanes[0] ^= _mm_cvtsi32_si128((int)crc);
    for (size_t done = FOLD_BYTES; done < size; done += FOLD_BYTES) {
#pragma GCC unroll 4
        for (size_t i = 0; i < LANES; i++) {
            __m128i next;
            memcpy(&next, at + done + i * sizeof next, sizeof next);
            lanes[i] = next ^ _mm_clmulepi64_si128(lanes[i], factors, 0x00) ^
                       _mm_clmulepi64_si128(lanes[i], factors, 0x11);
        }
    }
    return divide(0, (const uint8_t *)lanes, FOLD_BYTES);
}

static bool can_fold;
#endif

static void prepare(void) {
    fill_remainders();
#ifdef __x86_64__
    unsigned unused = 0;
    unsigned features = 0;
    can_fold = __get_cpuid(1, &unused, &unused, &features, &unused) && (features & bit_PCLMUL);
#endif
}

uint32_t gpui_crc32(uint32_t crc, const void *data, size_t size) {
    static pthread_once_t prepared = PTHREAD_ONCE_INIT;
    pthread_once(&prepared, prepare);
    size_t done = 0;
    crc = ~crc;
#ifdef __x86_64__
    if (can_fold && size >= FOLD_BYTES) {
        done = size - size % FOLD_BYTES;
        crc = fold(crc, data, done);
    }
#endif
    return ~divide(crc, (const uint8_t *)data + done, size - done);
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
