// A libcuda.so.1 that does nothing, so that all the time in a call is the wrapper's.
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "tests/bench/idle_driver.h"

int cuInit(unsigned flags) {
    return flags != 0;
}

int cuDeviceGetCount(int *count) {
    *count = 1;
    return 0;
}

int cuDeviceGetUuid(uint8_t *uuid, int device) {
    memset(uuid, device + 1, 16);
    return 0;
}

int cuCtxGetDevice(int *device) {
    *device = 0;
    return 0;
}

int cuFuncGetName(const char **name, const char *function) {
    *name = function;
    return 0;
}

int cuFuncGetParamInfo(const char *function, size_t index, size_t *offset, size_t *bytes) {
    (void)function;
    *offset = index * sizeof(uint64_t);
    *bytes = sizeof(uint64_t);
    return index >= IDLE_KERNEL_ARGUMENTS;
}

int cuMemHostRegister_v2(void *buffer, size_t bytes, unsigned flags) {
    return !buffer || !bytes || flags;
}

int cuLaunchKernel(const char *function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                   unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                   void *stream, void **arguments, void **extra) {
    (void)function, (void)grid_x, (void)grid_y, (void)grid_z, (void)block_x, (void)block_y;
    (void)block_z, (void)shared_bytes, (void)stream, (void)arguments, (void)extra;
    return 0;
}
