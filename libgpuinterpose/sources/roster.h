// The processes or threads that a folder of /proc lists, each with an item of its user's.
#ifndef GPUI_SOURCES_ROSTER_H
#define GPUI_SOURCES_ROSTER_H

#include <stddef.h>
#include <stdint.h>

// Every item starts with this.
struct gpui_member {
    uint32_t id;
    uint64_t seen_ns; // of a new one, the listing before; 0 if it is older than the roster
};

// All zeros is empty.
struct gpui_roster {
    void *items; // by rising id
    size_t count;
    uint64_t listed_ns;
};

// New items are zeroed, and `leave` is called on those that have gone. A folder that cannot be
// read changes nothing.
void gpui_roster_update(struct gpui_roster *roster, const char *folder, size_t item_size,
                        void (*leave)(void *item));

void *gpui_roster_find(const struct gpui_roster *roster, size_t item_size, uint32_t id);

void gpui_roster_clear(struct gpui_roster *roster, size_t item_size, void (*leave)(void *item));

#endif
