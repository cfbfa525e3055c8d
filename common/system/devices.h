// Describes the devices that the CUDA driver shows to this process.
#ifndef GPUI_SYSTEM_DEVICES_H
#define GPUI_SYSTEM_DEVICES_H

#include "common/format/records.h"

struct gpui_cuda_device {
    uint8_t uuid[GPUI_UUID_BYTES];
    char model[128];
    uint64_t flags;   // enum gpui_device_flag
    uint64_t address; // on the PCI bus; 0: unknown
};

// `driver` is a handle of its library. Negative before cuInit.
int gpui_cuda_device_count(void *driver);

bool gpui_describe_cuda_device(void *driver, int ordinal, struct gpui_cuda_device *device);

#endif
