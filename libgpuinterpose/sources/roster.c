#include "libgpuinterpose/sources/roster.h"

#include <dirent.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "common/system/clock.h"

static int by_id(const void *left, const void *right) {
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

static struct gpui_member *member_at(void *items, size_t item_size, size_t index) {
    return (void *)((char *)items + index * item_size);
}

// Returns how many are in `ids`, sorted; 0 on failure.
static size_t read_ids(const char *folder, uint32_t **ids) {
    DIR *listing = opendir(folder);
    if (!listing) {
        return 0;
    }
    size_t count = 0;
    size_t capacity = 0;
    for (const struct dirent *entry = readdir(listing); entry; entry = readdir(listing)) {
        if (count == capacity) {
            capacity = 2 * capacity + 64;
            uint32_t *grown = realloc(*ids, capacity * sizeof *grown);
            if (!grown) {
                count = 0;
                break;
            }
            *ids = grown;
        }
        (*ids)[count] = (uint32_t)strtoul(entry->d_name, NULL, 10);
        count += (*ids)[count] != 0;
    }
    closedir(listing);
    if (count) {
        qsort(*ids, count, sizeof **ids, by_id);
    }
    return count;
}

static bool is_unchanged(const struct gpui_roster *roster, size_t item_size, const uint32_t *ids,
                         size_t count) {
    bool same = count == roster->count;
    for (size_t i = 0; same && i < count; i++) {
        same = member_at(roster->items, item_size, i)->id == ids[i];
    }
    return same;
}

static void replace(struct gpui_roster *roster, size_t item_size, const uint32_t *ids, size_t count,
                    void (*leave)(void *item)) {
    void *items = calloc(count, item_size);
    if (!items) {
        return;
    }
    for (size_t i = 0; i < roster->count; i++) {
        struct gpui_member *old = member_at(roster->items, item_size, i);
        if (!bsearch(&old->id, ids, count, sizeof *ids, by_id)) {
            leave(old);
        }
    }
    for (size_t i = 0; i < count; i++) {
        const void *old = gpui_roster_find(roster, item_size, ids[i]);
        if (old) {
            memcpy(member_at(items, item_size, i), old, item_size);
        } else {
            *member_at(items, item_size, i) = (struct gpui_member){ids[i], roster->listed_ns};
        }
    }
    free(roster->items);
    roster->items = items;
    roster->count = count;
}

void gpui_roster_update(struct gpui_roster *roster, const char *folder, size_t item_size,
                        void (*leave)(void *item)) {
    uint64_t now_ns = gpui_now_ns();
    uint32_t *ids = NULL;
    size_t count = read_ids(folder, &ids);
    if (count && !is_unchanged(roster, item_size, ids, count)) {
        replace(roster, item_size, ids, count, leave);
    }
    roster->listed_ns = count ? now_ns : roster->listed_ns;
    free(ids);
}

void *gpui_roster_find(const struct gpui_roster *roster, size_t item_size, uint32_t id) {
    return roster->count ? bsearch(&id, roster->items, roster->count, item_size, by_id) : NULL;
}

void gpui_roster_clear(struct gpui_roster *roster, size_t item_size, void (*leave)(void *item)) {
    for (size_t i = 0; i < roster->count; i++) {
        leave(member_at(roster->items, item_size, i));
    }
    free(roster->items);
    *roster = (struct gpui_roster){0};
}
