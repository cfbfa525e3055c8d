#include "libgpuinterpose/samplers/proc_list.h"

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

static struct gpui_proc_entry *member_at(void *items, size_t item_size, size_t index) {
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

static bool is_unchanged(const struct gpui_proc_list *list, size_t item_size, const uint32_t *ids,
                         size_t count) {
    bool same = count == list->count;
    for (size_t i = 0; same && i < count; i++) {
        same = member_at(list->items, item_size, i)->id == ids[i];
    }
    return same;
}

static void replace(struct gpui_proc_list *list, size_t item_size, const uint32_t *ids,
                    size_t count, void (*leave)(void *item)) {
    void *items = calloc(count, item_size);
    if (!items) {
        return;
    }
    for (size_t i = 0; i < list->count; i++) {
        struct gpui_proc_entry *old = member_at(list->items, item_size, i);
        if (!bsearch(&old->id, ids, count, sizeof *ids, by_id)) {
            leave(old);
        }
    }
    for (size_t i = 0; i < count; i++) {
        const void *old = gpui_proc_list_find(list, item_size, ids[i]);
        if (old) {
            memcpy(member_at(items, item_size, i), old, item_size);
        } else {
            *member_at(items, item_size, i) = (struct gpui_proc_entry){ids[i], list->listed_ns};
        }
    }
    free(list->items);
    list->items = items;
    list->count = count;
}

void gpui_proc_list_update(struct gpui_proc_list *list, const char *folder, size_t item_size,
                           void (*leave)(void *item)) {
    uint64_t now_ns = gpui_now_ns();
    uint32_t *ids = NULL;
    size_t count = read_ids(folder, &ids);
    if (count && !is_unchanged(list, item_size, ids, count)) {
        replace(list, item_size, ids, count, leave);
    }
    list->listed_ns = count ? now_ns : list->listed_ns;
    free(ids);
}

void *gpui_proc_list_find(const struct gpui_proc_list *list, size_t item_size, uint32_t id) {
    return list->count ? bsearch(&id, list->items, list->count, item_size, by_id) : NULL;
}

void gpui_proc_list_clear(struct gpui_proc_list *list, size_t item_size,
                          void (*leave)(void *item)) {
    for (size_t i = 0; i < list->count; i++) {
        leave(member_at(list->items, item_size, i));
    }
    free(list->items);
    *list = (struct gpui_proc_list){0};
}
