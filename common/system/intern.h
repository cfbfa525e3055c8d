// Numbers distinct byte strings 1, 2, 3 and so on, each with a word of its user's beside it.
#ifndef GPUI_SYSTEM_INTERN_H
#define GPUI_SYSTEM_INTERN_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct gpui_interned {
    uint64_t hash;
    uint64_t value; // the user's; starts at 0
    size_t size;
    char *key; // with a NUL after it
};

// All zeros is an empty table. Not thread-safe.
struct gpui_intern {
    struct gpui_interned *entries; // that of id N is entries[N - 1]
    uint32_t *slots;
    uint32_t count;
    uint32_t slot_count;
};

// These three are inlined, since with a key of known size they shrink to a few instructions.
#define GPUI_ALWAYS_INLINE __attribute__((always_inline)) static inline

GPUI_ALWAYS_INLINE uint64_t gpui_hash(const void *key, size_t size) {
    const char *bytes = key;
    uint64_t hash = size;
    for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
        uint64_t word = 0;
        if (size - at >= sizeof word) {
            memcpy(&word, bytes + at, sizeof word);
        } else {
            memcpy(&word, bytes + at, size - at);
        }
        hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
        hash ^= hash >> 29;
    }
    hash *= UINT64_C(0xbf58476d1ce4e5b9);
    return hash ^ hash >> 32;
}

GPUI_ALWAYS_INLINE uint32_t *gpui_intern_slot(const struct gpui_intern *table, uint64_t hash,
                                              const void *key, size_t size) {
    for (uint64_t probe = hash;; probe++) {
        uint32_t *slot = &table->slots[probe & (table->slot_count - 1)];
        if (*slot == 0) {
            return slot;
        }
        const struct gpui_interned *entry = &table->entries[*slot - 1];
        if (entry->hash == hash && entry->size == size && memcmp(entry->key, key, size) == 0) {
            return slot;
        }
    }
}

// The same as that, of one word.
static inline uint64_t gpui_hash_word(uint64_t word) {
    uint64_t hash = (word ^ sizeof word) * UINT64_C(0x9e3779b97f4a7c15);
    hash = (hash ^ hash >> 29) * UINT64_C(0xbf58476d1ce4e5b9);
    return hash ^ hash >> 32;
}

// The key's id, or 0 if it is not there.
GPUI_ALWAYS_INLINE uint32_t gpui_intern_find(const struct gpui_intern *table, const void *key,
                                             size_t size) {
    return table->count ? *gpui_intern_slot(table, gpui_hash(key, size), key, size) : 0;
}

// The key's id, added if need be; 0 only when memory runs out.
uint32_t gpui_intern_add(struct gpui_intern *table, const void *key, size_t size);

void gpui_intern_free(struct gpui_intern *table);

#endif
