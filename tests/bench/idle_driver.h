// What the driver that does nothing exports. A kernel's handle is its name.
#ifndef GPUI_BENCH_IDLE_DRIVER_H
#define GPUI_BENCH_IDLE_DRIVER_H

#include <stddef.h>
#include <stdint.h>

enum {
    IDLE_KERNEL_ARGUMENTS = 6
};

#pragma GCC visibility push(default)
int cuInit(unsigned flags);
int cuDeviceGetCount(int *count);
int cuDeviceGetUuid(uint8_t *uuid, int device);
int cuCtxGetDevice(int *device);
int cuFuncGetName(const char **name, const char *function);
int cuFuncGetParamInfo(const char *function, size_t index, size_t *offset, size_t *bytes);
int cuMemHostRegister_v2(void *buffer, size_t bytes, unsigned flags);
int cuLaunchKernel(const char *function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                   unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                   void *stream, void **arguments, void **extra);
#pragma GCC visibility pop

#endif
