// The library's own questions to the CUDA driver. None changes its state or disturbs a capture,
// and each has an answer for a driver that lacks the function.
#ifndef GPUI_SOURCES_DRIVER_H
#define GPUI_SOURCES_DRIVER_H

#include "common/format/records.h"

// The driver's own export, or NULL. Never loads the driver.
void *gpui_driver_symbol(const char *name);

// Binds the functions below. Call it once, before any of them.
void gpui_driver_bind(void);

// Writes the driver's version and each visible device to the trace. False before cuInit.
bool gpui_driver_describe_devices(void);

// The ordinal + 1 of the current context's device, or 0.
uint64_t gpui_driver_current_device(void);

enum gpui_memory gpui_driver_memory_kind(uint64_t pointer);
bool gpui_driver_is_capturing(uint64_t stream);

// The name behind a valid CUfunction or CUkernel, or NULL.
const char *gpui_driver_kernel_name(uint64_t handle, bool probably_kernel_handle);

#endif
