// The host buffers that the program has pinned, all of which a kernel can reach.
#ifndef GPUI_SOURCES_PINNED_H
#define GPUI_SOURCES_PINNED_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct gpui_pinned {
    uint64_t start; // as a kernel sees it
    uint64_t bytes;
    uint64_t host_start;
};

void gpui_pinned_add(uint64_t host_start, uint64_t bytes);
void gpui_pinned_remove(uint64_t host_start);

// Where the device has an address of its own for a registered buffer, as on a Jetson.
void gpui_pinned_alias(uint64_t host_address, uint64_t device_address);

bool gpui_any_pinned(void);

// Takes no lock, and may miss a buffer while another thread pins one.
bool gpui_pinned_find(uint64_t address, struct gpui_pinned *found);

// Visits each buffer once, under a lock.
void gpui_pinned_visit(void (*visit)(uint64_t start, uint64_t bytes, void *context), void *context);

void gpui_pinned_forget(void);

#endif
