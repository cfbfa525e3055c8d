// The library's own questions to the CUDA driver. None changes its state or disturbs a capture,
// and each has an answer for a driver that lacks the function.
#ifndef GPUI_CUDA_DRIVER_H
#define GPUI_CUDA_DRIVER_H

#include <stddef.h>

#include "common/format/records.h"

// Its handle, and its own export; or NULL. Neither loads the driver.
void *gpui_driver_library(void);
void *gpui_driver_symbol(const char *name);

// Binds the functions below. Call it once, before any of them.
void gpui_driver_bind(void);

// Writes the driver's version and each visible device to the trace. False before cuInit.
bool gpui_driver_describe_devices(void);

// The ordinal + 1 of the current context's device, or 0.
uint64_t gpui_driver_current_device(void);

// The same for a valid context.
uint64_t gpui_driver_device_of(uint64_t context);

bool gpui_driver_has_several_devices(void);
bool gpui_driver_is_mps_client(void);

// Takes no lock of the loader's.
int gpui_driver_count_devices(void);

// 0: none.
uint64_t gpui_driver_current_context(void);

// Between these two, a valid context is current, and the thread's calls spoil no other's capture.
struct gpui_context_visit {
    int capture_mode;
};
bool gpui_driver_can_visit_contexts(void);
bool gpui_driver_enter_context(uint64_t context, struct gpui_context_visit *visit);
void gpui_driver_leave_context(struct gpui_context_visit *visit);

// Waits for all work of a valid context, in which no capture may be open.
bool gpui_driver_synchronise(uint64_t context);

struct gpui_location {
    enum gpui_memory memory;
    uint64_t device; // 0 for the host's memory, and in a process with only one
};

struct gpui_location gpui_driver_locate(uint64_t pointer);

struct gpui_argument_place {
    size_t offset;
    size_t bytes;
};

// Returns the driver's result, which is GPUI_CU_NOT_FOUND before CUDA 12.4.
int gpui_driver_argument(uint64_t handle, bool is_kernel_handle, size_t index,
                         struct gpui_argument_place *place);

bool gpui_driver_is_capturing(uint64_t stream);

// The name behind a valid CUfunction or CUkernel, or NULL.
const char *gpui_driver_kernel_name(uint64_t handle, bool probably_kernel_handle);

#endif
