#include "common/system/intern.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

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
        *gpui_intern_slot(table, entries[i].hash, entries[i].key, entries[i].size) = i + 1;
    }
    return true;
}

uint32_t gpui_intern_add(struct gpui_intern *table, const void *key, size_t size) {
    if (table->count == table->slot_count / 2 && !grow(table)) {
        return 0;
    }
    uint64_t hash = gpui_hash(key, size);
    uint32_t *slot = gpui_intern_slot(table, hash, key, size);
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
