// What every part of the tool needs: memory that never fails, growing arrays, and messages.
#ifndef GPUI_TRACE_SUPPORT_H
#define GPUI_TRACE_SUPPORT_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include "common/system/intern.h"

#define GPUI_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define GPUI_COUNT_OF(array) (sizeof(array) / sizeof(__typeof__(*(array))))

// All zeros is an empty array.
#define GPUI_ARRAY(type)                                                                           \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count;                                                                              \
        size_t capacity;                                                                           \
    }

// Appends a zeroed item, and gives its address, which holds until the next append.
#define GPUI_APPEND(array)                                                                         \
    ((array).items = gpui_grow((array).items, (array).count, &(array).capacity,                    \
                               sizeof(__typeof__(*(array).items))),                                \
     &(array).items[(array).count++])

// The same, for an item that the caller writes whole.
#define GPUI_PUSH(array)                                                                           \
    ((array).count == (array).capacity                                                             \
         ? (array).items =                                                                         \
               gpui_enlarge((array).items, &(array).capacity, sizeof(__typeof__(*(array).items)))  \
         : NULL,                                                                                   \
     &(array).items[(array).count++])

// For an array with a gpui_intern index: the item under a key, appended if the key is new.
#define GPUI_KEYED(array, index, key, size)                                                        \
    __extension__({                                                                                \
        size_t place_ = gpui_key_number(&(index), key, size);                                      \
        place_ < (array).count ? &(array).items[place_] : GPUI_APPEND(array);                      \
    })

// Frees the room for further items. Those that it has may move.
#define GPUI_SHRINK(array)                                                                         \
    ((array).items = gpui_shrink((array).items, (array).count, &(array).capacity,                  \
                                 sizeof(__typeof__(*(array).items))))

#define GPUI_SORT(array, order)                                                                    \
    ((array).count                                                                                 \
         ? qsort((array).items, (array).count, sizeof(__typeof__(*(array).items)), order)          \
         : (void)0)

// For an array in order of a member: the place of the first item in which that exceeds `value`.
#define GPUI_FIRST_AFTER(array, member, value)                                                     \
    __extension__({                                                                                \
        size_t low_ = 0;                                                                           \
        for (size_t high_ = (array).count; low_ < high_;) {                                        \
            size_t middle_ = (low_ + high_) / 2;                                                   \
            bool is_after_ = (array).items[middle_].member > (value);                              \
            high_ = is_after_ ? middle_ : high_;                                                   \
            low_ = is_after_ ? low_ : middle_ + 1;                                                 \
        }                                                                                          \
        low_;                                                                                      \
    })

// A bound that is too costly to reach, or to clear, in each of a fuzzer's runs.
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
#define GPUI_LARGE_BOUND(bound) 256
#else
#define GPUI_LARGE_BOUND(bound) (bound)
#endif

// A member that keeps what different threads write out of each other's cache lines.
#define GPUI_CACHE_GAP(name) char name[128]

enum {
    GPUI_CACHE_LINE_BYTES = 64,
    GPUI_PREFETCH_BYTES = 2048,
};

// For items that are read in order from another core's cache, which takes as long as the work on
// several: asks for a later one. The last has GPUI_PREFETCH_BYTES behind it.
GPUI_ALWAYS_INLINE void gpui_prefetch_beyond(const void *item, size_t bytes) {
#pragma GCC unroll 8
    for (size_t at = 0; at < bytes; at += GPUI_CACHE_LINE_BYTES) {
        __builtin_prefetch((const char *)item + GPUI_PREFETCH_BYTES + at);
    }
}

// For sorting: negative if a < b.
#define GPUI_ORDER(a, b) (((a) > (b)) - ((a) < (b)))

enum {
    GPUI_EXIT_THRESHOLD = 1,
    GPUI_EXIT_ERROR = 2,
};

int gpui_order_doubles(const void *left, const void *right);

static inline uint64_t gpui_min(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

static inline uint64_t gpui_max(uint64_t a, uint64_t b) {
    return a > b ? a : b;
}

// For hot code, where fmin and fmax would be calls. Neither number may be NaN.
static inline double gpui_fmin(double a, double b) {
    return a < b ? a : b;
}

static inline double gpui_fmax(double a, double b) {
    return a > b ? a : b;
}

// The length from one time to another; 0 if they are the wrong way round.
static inline uint64_t gpui_between(uint64_t from_ns, uint64_t to_ns) {
    return to_ns > from_ns ? to_ns - from_ns : 0;
}

static inline double gpui_ratio(double part, double whole) {
    return whole > 0 ? part / whole : 0;
}

// These end the program with a message when memory runs out.
void *gpui_checked(void *memory) __attribute__((returns_nonnull));
void *gpui_allocate(size_t count, size_t size) __attribute__((returns_nonnull));
void *gpui_enlarge(void *items, size_t *capacity, size_t size) __attribute__((returns_nonnull));
void *gpui_shrink(void *items, size_t count, size_t *capacity, size_t size);
char *gpui_format(const char *format, ...) GPUI_PRINTF(1, 2) __attribute__((returns_nonnull));
char *gpui_format_list(const char *format, va_list arguments) GPUI_PRINTF(1, 0);

// Inlined, since an item of known size is then cleared in a few stores, or not at all.
GPUI_ALWAYS_INLINE void *gpui_grow(void *items, size_t count, size_t *capacity, size_t size) {
    if (count == *capacity) {
        items = gpui_enlarge(items, capacity, size);
    }
    memset((char *)items + count * size, 0, size);
    return items;
}

// Numbers keys from 0, in the order in which they are first seen.
size_t gpui_add_key(struct gpui_intern *table, const void *key, size_t size);

// The same, and faster for a key that is known as a rule.
GPUI_ALWAYS_INLINE size_t gpui_key_number(struct gpui_intern *table, const void *key, size_t size) {
    uint32_t id = gpui_intern_find(table, key, size);
    return id ? id - 1 : gpui_add_key(table, key, size);
}

// The word kept under a key, which starts at 0. Its address holds until the next new key.
GPUI_ALWAYS_INLINE uint64_t *gpui_lookup(struct gpui_intern *table, const void *key, size_t size) {
    size_t number = gpui_key_number(table, key, size);
    return &table->entries[number].value;
}

// Bytes in the valid UTF-8 character that starts `text`, or 0 if there is none.
size_t gpui_utf8_length(const char *text);

// C0, DEL or C1; or U+202D or U+202E, which override the direction of the rest of the line.
static inline bool gpui_starts_with_control(const char *text) {
    uint8_t first = (uint8_t)text[0];
    return first < 0x20 || first == 0x7f || (first == 0xc2 && (uint8_t)text[1] < 0xa0) ||
           (first == 0xe2 && (uint8_t)text[1] == 0x80 &&
            ((uint8_t)text[2] == 0xad || (uint8_t)text[2] == 0xae));
}

// A copy that is safe on a terminal: control characters and invalid bytes become \xNN.
char *gpui_printable(const char *text);

// A copy in which each byte that is not UTF-8 has become U+FFFD.
char *gpui_valid_utf8(const char *text);

const char *gpui_base_name(const char *path);

// Shows a line on stderr until the next one, or the next message, takes its place. "" clears it.
void gpui_status_line(const char *text);

// One line on stderr.
void gpui_message(const char *format, ...) GPUI_PRINTF(1, 2);

#endif
