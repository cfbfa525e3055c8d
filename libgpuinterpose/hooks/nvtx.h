// The functions that NVTX calls in place of its own empty ones.
#ifndef GPUI_HOOKS_NVTX_H
#define GPUI_HOOKS_NVTX_H

#include "libgpuinterpose/hooks/nvtx_abi.h"

// Puts them into one copy of NVTX; a process has a copy in each library that uses it. 0 on failure.
int gpui_nvtx_attach(gpui_nvtx_get_table *get_table);

#endif
