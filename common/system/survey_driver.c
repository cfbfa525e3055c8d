#include <stdio.h>

#include "common/system/cuda_abi.h"
#include "common/system/devices.h"
#include "common/system/dynamic.h"
#include "common/system/survey.h"

// Returns its index in the machine, or -1.
static int add_device(struct gpui_machine *machine, void *driver, int ordinal) {
    struct gpui_cuda_device device;
    if (!gpui_describe_cuda_device(driver, ordinal, &device)) {
        return -1;
    }
    char uuid[sizeof machine->gpus->uuid];
    gpui_format_uuid(device.uuid, uuid);
    int index = gpui_machine_find_gpu(machine, uuid, device.address);
    if (index < 0 && machine->gpu_count < GPUI_MAX_GPUS) {
        index = (int)machine->gpu_count++;
        gpui_format_uuid(device.uuid, machine->gpus[index].uuid);
    }
    if (index >= 0) {
        struct gpui_machine_gpu *gpu = &machine->gpus[index];
        if (!gpu->model[0]) {
            snprintf(gpu->model, sizeof gpu->model, "%.95s", device.model);
        }
        gpu->address = gpu->address ? gpu->address : device.address;
        gpu->integrated = (device.flags & GPUI_DEVICE_INTEGRATED) != 0;
        machine->sources |= GPUI_FROM_DRIVER;
    }
    return index;
}

void gpui_survey_driver(struct gpui_machine *machine, void *driver) {
    int (*can_access)(int *answer, int device, int peer) = NULL;
    (void)GPUI_BIND(can_access, driver, "cuDeviceCanAccessPeer");
    int indexes[GPUI_MAX_GPUS];
    int count = gpui_cuda_device_count(driver);
    for (int a = 0; a < count && a < GPUI_MAX_GPUS; a++) {
        indexes[a] = add_device(machine, driver, a);
        for (int b = 0; can_access && indexes[a] >= 0 && b < a; b++) {
            int possible = 0;
            if (indexes[b] >= 0 && can_access(&possible, a, b) == GPUI_CU_SUCCESS) {
                uint64_t access = possible ? GPUI_PEER_POSSIBLE : GPUI_PEER_IMPOSSIBLE;
                machine->gpus[indexes[a]].pairs[indexes[b]].peer_access = access;
                machine->gpus[indexes[b]].pairs[indexes[a]].peer_access = access;
            }
        }
    }
}
