#include "common/system/intern.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

uint64_t gpui_hash(const void *key, size_t size) {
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

static uint32_t *slot_of(const struct gpui_intern *table, uint64_t hash, const void *key,
                         size_t size) {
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

// Entries fill at most half of the slots, so a probe always ends.
static bool grow(struct gpui_intern *table) {
    uint32_t slot_count = table->slot_count ? table->slot_count * 2 : 16;
    uint32_t *slots = slot_count ? calloc(slot_count, sizeof *slots) : NULL;
    struct gpui_interned *entries =
        slots ? realloc(table->entries, slot_count / 2 * sizeof *entries) : NULL;
    if (!entries) {
        free(slots);
        return false;
    }
    free(table->slots);
    table->entries = entries;
    table->slots = slots;
    table->slot_count = slot_count;
    for (uint32_t i = 0; i < table->count; i++) {
        *slot_of(table, entries[i].hash, entries[i].key, entries[i].size) = i + 1;
    }
    return true;
}

uint32_t gpui_intern_find(const struct gpui_intern *table, const void *key, size_t size) {
    return table->count ? *slot_of(table, gpui_hash(key, size), key, size) : 0;
}

uint32_t gpui_intern_add(struct gpui_intern *table, const void *key, size_t size) {
    if (table->count == table->slot_count / 2 && !grow(table)) {
        return 0;
    }
    uint64_t hash = gpui_hash(key, size);
    uint32_t *slot = slot_of(table, hash, key, size);
    if (*slot == 0) {
        char *copy = malloc(size + 1);
        if (!copy) {
            return 0;
        }
        memcpy(copy, key, size);
        copy[size] = '\0';
        table->entries[table->count] = (struct gpui_interned){hash, 0, size, copy};
        *slot = ++table->count;
    }
    return *slot;
}

void gpui_intern_free(struct gpui_intern *table) {
    for (uint32_t i = 0; i < table->count; i++) {
        free(table->entries[i].key);
    }
    free(table->entries);
    free(table->slots);
    *table = (struct gpui_intern){0};
}
