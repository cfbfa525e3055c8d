// The processes or threads that a folder of /proc lists, each with an item of its user's.
#ifndef GPUI_SAMPLERS_PROC_LIST_H
#define GPUI_SAMPLERS_PROC_LIST_H

#include <stddef.h>
#include <stdint.h>

// Every item starts with this.
struct gpui_proc_entry {
    uint32_t id;
    uint64_t seen_ns; // of a new one, the listing before; 0 if it is older than the list
};

// All zeros is empty.
struct gpui_proc_list {
    void *items; // by rising id
    size_t count;
    uint64_t listed_ns;
};

// New items are zeroed, and `leave` is called on those that have gone. A folder that cannot be
// read changes nothing.
void gpui_proc_list_update(struct gpui_proc_list *list, const char *folder, size_t item_size,
                           void (*leave)(void *item));

void *gpui_proc_list_find(const struct gpui_proc_list *list, size_t item_size, uint32_t id);

void gpui_proc_list_clear(struct gpui_proc_list *list, size_t item_size, void (*leave)(void *item));

#endif
