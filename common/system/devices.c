#include "common/system/devices.h"

#include <string.h>

#include "common/system/cuda_abi.h"
#include "common/system/dynamic.h"

int gpui_cuda_device_count(void *driver) {
    int (*get_count)(int *count) = NULL;
    int count = 0;
    bool refused =
        GPUI_BIND(get_count, driver, "cuDeviceGetCount") && get_count(&count) != GPUI_CU_SUCCESS;
    return refused ? -1 : count;
}

static bool read_attribute(void *driver, int ordinal, int attribute, uint64_t *value) {
    int (*get)(int *value, int attribute, int device) = NULL;
    int answer = 0;
    bool known = GPUI_BIND(get, driver, "cuDeviceGetAttribute") &&
                 get(&answer, attribute, ordinal) == GPUI_CU_SUCCESS;
    *value = known ? (unsigned)answer : 0;
    return known;
}

static bool has(void *driver, int ordinal, int attribute) {
    uint64_t value = 0;
    return read_attribute(driver, ordinal, attribute, &value) && value;
}

bool gpui_describe_cuda_device(void *driver, int ordinal, struct gpui_cuda_device *device) {
    int (*get_uuid)(uint8_t * uuid, int device) = NULL;
    int (*get_name)(char *name, int size, int device) = NULL;
    *device = (struct gpui_cuda_device){0};
    // Under MIG only the second version tells the instances of one card apart.
    if (!(GPUI_BIND(get_uuid, driver, "cuDeviceGetUuid_v2") ||
          GPUI_BIND(get_uuid, driver, "cuDeviceGetUuid")) ||
        get_uuid(device->uuid, ordinal) != GPUI_CU_SUCCESS) {
        return false;
    }
    if (GPUI_BIND(get_name, driver, "cuDeviceGetName")) {
        get_name(device->model, (int)sizeof device->model - 1, ordinal);
    }
    uint64_t domain = 0;
    uint64_t bus = 0;
    uint64_t slot = 0;
    if (read_attribute(driver, ordinal, GPUI_CU_DEVICE_PCI_DOMAIN, &domain) &&
        read_attribute(driver, ordinal, GPUI_CU_DEVICE_PCI_BUS, &bus) &&
        read_attribute(driver, ordinal, GPUI_CU_DEVICE_PCI_DEVICE, &slot)) {
        device->address = gpui_pci_address(domain, bus, slot);
    }
    // The driver names an instance as in "NVIDIA A100-SXM4-40GB MIG 1g.5gb".
    device->flags =
        (has(driver, ordinal, GPUI_CU_DEVICE_MPS_ENABLED) ? GPUI_DEVICE_MPS : 0U) |
        (has(driver, ordinal, GPUI_CU_DEVICE_INTEGRATED) ? GPUI_DEVICE_INTEGRATED : 0U) |
        (strstr(device->model, " MIG ") ? GPUI_DEVICE_MIG : 0U);
    return true;
}
