#include "tools/trace/word_index.h"

enum {
    FIRST_BITS = 7,
    // A key that is not in its first slot costs a wrong guess of the processor's.
    SLOTS_PER_KEY = 8,
};

static uint32_t *slot_of(const struct gpui_word_index *index, uint64_t a, uint64_t b, uint64_t c) {
    size_t last = ((size_t)1 << index->bits) - 1;
    for (size_t at = gpui_first_word_slot(index, a, b, c);; at = (at + 1) & last) {
        const uint64_t *key = index->keys[index->slots[at]];
        if (!index->slots[at] || (key[0] == a && key[1] == b && key[2] == c)) {
            return &index->slots[at];
        }
    }
}

size_t gpui_word_search(const struct gpui_word_index *index, uint64_t a, uint64_t b, uint64_t c) {
    return (size_t)*slot_of(index, a, b, c) - 1;
}

// Leaves room for the keys that may come before the next.
static void resize(struct gpui_word_index *index, unsigned bits) {
    size_t most_keys = gpui_max(index->count, ((size_t)1 << bits) / SLOTS_PER_KEY);
    index->keys = gpui_checked(reallocarray(index->keys, 1 + most_keys, sizeof *index->keys));
    memset(index->keys[0], 0, sizeof *index->keys);
    free(index->slots);
    index->bits = bits;
    index->slots = gpui_allocate((size_t)1 << bits, sizeof *index->slots);
    for (size_t i = 1; i <= index->count; i++) {
        const uint64_t *key = index->keys[i];
        *slot_of(index, key[0], key[1], key[2]) = (uint32_t)i;
    }
}

void gpui_word_index_shrink(struct gpui_word_index *index) {
    unsigned bits = FIRST_BITS;
    while ((size_t)1 << bits < index->count + index->count / 2) {
        bits++;
    }
    if (bits < index->bits) {
        resize(index, bits);
    }
}

size_t gpui_word_add(struct gpui_word_index *index, uint64_t a, uint64_t b, uint64_t c) {
    unsigned bits = index->bits ? index->bits : FIRST_BITS;
    while ((index->count + 1) * SLOTS_PER_KEY > (size_t)1 << bits) {
        bits++;
    }
    if (bits != index->bits) {
        resize(index, bits);
    }
    uint64_t *key = index->keys[++index->count];
    key[0] = a;
    key[1] = b;
    key[2] = c;
    *slot_of(index, a, b, c) = (uint32_t)index->count;
    return index->count - 1;
}
