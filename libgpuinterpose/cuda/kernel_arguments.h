// Looks among the arguments of an accepted launch for pointers into pinned host memory.
#ifndef GPUI_CUDA_KERNEL_ARGUMENTS_H
#define GPUI_CUDA_KERNEL_ARGUMENTS_H

#include "common/format/records.h"

// Whether to look at this launch. A kernel that has never used host memory is soon only sampled.
bool gpui_arguments_are_due(uint64_t name, uint32_t draw);

// After the program has pinned or mapped a buffer, which any kernel may now use.
void gpui_kernel_arguments_look_again(void);

// `arguments` and `extra` are cuLaunchKernel's; one of them is NULL. If any is found, the call gets
// the largest such buffer as its object, and the bytes of them all.
void gpui_find_host_arguments(uint64_t function, void *const *arguments, void *const *extra,
                              struct gpui_call *call);

// The first eight bytes of them, or 0.
uint64_t gpui_first_argument(uint64_t function, void *const *arguments, void *const *extra);

// After an unload, since handles are reused.
void gpui_kernel_arguments_invalidate(void);

#endif
