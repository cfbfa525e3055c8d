// Numbers keys of up to three words from 0, in the order in which they are first seen. It is for
// what is looked up for every event: its slots are small, and a loop meets its keys in their order.
#ifndef GPUI_TRACE_WORD_INDEX_H
#define GPUI_TRACE_WORD_INDEX_H

#include "common/system/hot.h"
#include "tools/trace/support.h"

// All zeros is an empty one.
struct gpui_word_index {
    uint32_t *slots;     // a key's number + 1
    uint64_t (*keys)[3]; // by the same, so that an empty slot needs no test of its own
    size_t count;
    unsigned bits; // of the number of slots
};

// For an array with such an index: the item under a key, appended if the key is new.
#define GPUI_WORD_KEYED(array, index, a, b, c)                                                     \
    __extension__({                                                                                \
        size_t place_ = gpui_word_number(&(index), a, b, c);                                       \
        GPUI_LIKELY(place_ < (array).count) ? &(array).items[place_] : GPUI_APPEND(array);         \
    })

// An array that has its own index. All zeros is an empty one. Once it is sorted, no key is looked
// up.
#define GPUI_MAP(type)                                                                             \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count;                                                                              \
        size_t capacity;                                                                           \
        struct gpui_word_index index;                                                              \
    }

#define GPUI_MAP_AT(map, a, b, c) GPUI_WORD_KEYED(map, (map).index, a, b, c)

// NULL if the key is not there.
#define GPUI_MAP_FIND(map, a, b, c)                                                                \
    __extension__({                                                                                \
        size_t place_ = gpui_word_find(&(map).index, a, b, c);                                     \
        place_ < (map).count ? &(map).items[place_] : NULL;                                        \
    })

#define GPUI_MAP_FREE(map) (free((void *)(map).items), gpui_word_index_free(&(map).index))

GPUI_ALWAYS_INLINE size_t gpui_first_word_slot(const struct gpui_word_index *index, uint64_t a,
                                               uint64_t b, uint64_t c) {
    uint64_t hash = a * UINT64_C(0x9e3779b97f4a7c15) + b * UINT64_C(0xbf58476d1ce4e5b9) +
                    c * UINT64_C(0x94d049bb133111eb);
    return hash >> (-index->bits & 63);
}

// The part of gpui_word_find for a key that is not in its first slot.
size_t gpui_word_search(const struct gpui_word_index *index, uint64_t a, uint64_t b, uint64_t c)
    __attribute__((pure));

// SIZE_MAX if the key is not there.
GPUI_ALWAYS_INLINE size_t gpui_word_find(const struct gpui_word_index *index, uint64_t a,
                                         uint64_t b, uint64_t c) {
    if (!index->slots) {
        return SIZE_MAX;
    }
    size_t slot = index->slots[gpui_first_word_slot(index, a, b, c)];
    const uint64_t *key = index->keys[slot];
    return GPUI_LIKELY(key[0] == a && key[1] == b && key[2] == c) || !slot
               ? slot - 1
               : gpui_word_search(index, a, b, c);
}

// Of a key that is not there.
size_t gpui_word_add(struct gpui_word_index *index, uint64_t a, uint64_t b, uint64_t c);

GPUI_ALWAYS_INLINE size_t gpui_word_number(struct gpui_word_index *index, uint64_t a, uint64_t b,
                                           uint64_t c) {
    size_t number = gpui_word_find(index, a, b, c);
    return GPUI_LIKELY(number != SIZE_MAX) ? number : gpui_word_add(index, a, b, c);
}

// Gives up some speed for memory.
void gpui_word_index_shrink(struct gpui_word_index *index);

// For a map that is complete, and kept long. Its items move.
#define GPUI_MAP_SHRINK(map) (GPUI_SHRINK(map), gpui_word_index_shrink(&(map).index))

// Keeps its memory.
static inline void gpui_word_index_clear(struct gpui_word_index *index) {
    if (index->count) {
        memset(index->slots, 0, sizeof *index->slots << index->bits);
        index->count = 0;
    }
}

static inline void gpui_word_index_free(struct gpui_word_index *index) {
    free(index->slots);
    free(index->keys);
    *index = (struct gpui_word_index){0};
}

#endif
