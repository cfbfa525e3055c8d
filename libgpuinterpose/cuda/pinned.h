// The host buffers that the program has pinned, all of which a kernel can reach.
#ifndef GPUI_CUDA_PINNED_H
#define GPUI_CUDA_PINNED_H

#include "libgpuinterpose/buffers/shared.h"

void gpui_pinned_add(uint64_t host_start, uint64_t bytes);
void gpui_pinned_remove(uint64_t host_start);

// Where the device has an address of its own for a registered buffer, as on a Jetson.
void gpui_pinned_alias(uint64_t host_address, uint64_t device_address);

bool gpui_any_pinned(void);

// Takes no lock, and may miss a buffer while another thread pins one.
bool gpui_pinned_find(uint64_t address, struct gpui_pinned *found);

void gpui_pinned_forget(void);

#endif
