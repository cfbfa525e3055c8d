#include <stdio.h>

#include "common/system/cuda_abi.h"
#include "common/system/dynamic.h"
#include "common/system/survey.h"

void gpui_ask_driver(struct gpui_driver_view *view, void *driver) {
    int (*can_access)(int *answer, int device, int peer) = NULL;
    (void)GPUI_BIND(can_access, driver, "cuDeviceCanAccessPeer");
    int count = gpui_cuda_device_count(driver);
    for (int a = 0; a < count && a < GPUI_MAX_GPUS; a++) {
        view->described[a] = gpui_describe_cuda_device(driver, a, &view->devices[a]);
        for (int b = 0; can_access && b < a; b++) {
            int possible = 0;
            if (can_access(&possible, a, b) == GPUI_CU_SUCCESS) {
                view->peer_access[a][b] = possible ? GPUI_PEER_POSSIBLE : GPUI_PEER_IMPOSSIBLE;
            }
        }
    }
}

// Returns its index in the machine, or -1.
static int add_device(struct gpui_machine *machine, struct gpui_cuda_device device) {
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

void gpui_survey_driver(struct gpui_machine *machine, const struct gpui_driver_view *view) {
    int indexes[GPUI_MAX_GPUS];
    for (int a = 0; a < GPUI_MAX_GPUS; a++) {
        indexes[a] = view->described[a] ? add_device(machine, view->devices[a]) : -1;
        for (int b = 0; indexes[a] >= 0 && b < a; b++) {
            if (indexes[b] >= 0 && view->peer_access[a][b]) {
                machine->gpus[indexes[a]].pairs[indexes[b]].peer_access = view->peer_access[a][b];
                machine->gpus[indexes[b]].pairs[indexes[a]].peer_access = view->peer_access[a][b];
            }
        }
    }
}
