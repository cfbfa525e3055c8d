// Sums CUPTI's context switches into the turns that the process had on each GPU. Their times are
// on the GPU's own clock, so only their differences are used.
#ifndef GPUI_CUPTI_TURNS_H
#define GPUI_CUPTI_TURNS_H

#include "libgpuinterpose/buffers/writer.h"
#include "libgpuinterpose/cupti/cupti_abi.h"

// A switch names only its context, so the device is learnt from kernels and graphs.
void gpui_turns_note_context(uint32_t context, uint32_t device);

void gpui_turns_add(const struct gpui_cupti_switch *record);

// At the end of a buffer, whose newest switch is taken to be recent.
void gpui_turns_write(struct gpui_writer *writer, uint64_t now_ns);

#endif
