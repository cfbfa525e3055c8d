#include "common/system/nvml.h"

#include <stddef.h>

#include "common/system/dynamic.h"

// Versions 2 and 3 of the lists have the same members.
#define BIND_LISTER(pointer, library, name)                                                        \
    (void)(GPUI_BIND(pointer, library, name "_v3") || GPUI_BIND(pointer, library, name "_v2"))

bool gpui_nvml_open(struct gpui_nvml *nvml) {
    void *library = gpui_open_library("libnvidia-ml.so.1", false);
    int (*start)(void) = NULL;
    if (!library || !GPUI_BIND(start, library, "nvmlInit_v2") ||
        !GPUI_BIND(nvml->count, library, "nvmlDeviceGetCount_v2") ||
        !GPUI_BIND(nvml->handle, library, "nvmlDeviceGetHandleByIndex_v2") ||
        !GPUI_BIND(nvml->uuid, library, "nvmlDeviceGetUUID")) {
        return false;
    }
    (void)GPUI_BIND(nvml->pci, library, "nvmlDeviceGetPciInfo_v3");
    (void)GPUI_BIND(nvml->mig_mode, library, "nvmlDeviceGetMigMode");
    (void)(GPUI_BIND(nvml->clock_reasons, library, "nvmlDeviceGetCurrentClocksEventReasons") ||
           GPUI_BIND(nvml->clock_reasons, library, "nvmlDeviceGetCurrentClocksThrottleReasons"));
    (void)GPUI_BIND(nvml->load, library, "nvmlDeviceGetUtilizationRates");
    (void)GPUI_BIND(nvml->uses, library, "nvmlDeviceGetProcessUtilization");
    (void)GPUI_BIND(nvml->clock, library, "nvmlDeviceGetClockInfo");
    (void)GPUI_BIND(nvml->highest_clock, library, "nvmlDeviceGetMaxClockInfo");
    (void)GPUI_BIND(nvml->temperature, library, "nvmlDeviceGetTemperature");
    (void)GPUI_BIND(nvml->power, library, "nvmlDeviceGetPowerUsage");
    (void)GPUI_BIND(nvml->link_generation, library, "nvmlDeviceGetCurrPcieLinkGeneration");
    (void)GPUI_BIND(nvml->link_width, library, "nvmlDeviceGetCurrPcieLinkWidth");
    BIND_LISTER(nvml->compute_clients, library, "nvmlDeviceGetComputeRunningProcesses");
    BIND_LISTER(nvml->graphics_clients, library, "nvmlDeviceGetGraphicsRunningProcesses");
    BIND_LISTER(nvml->mps_clients, library, "nvmlDeviceGetMPSComputeRunningProcesses");
    return start() == GPUI_NVML_SUCCESS;
}

unsigned gpui_nvml_get(gpui_nvml_getter *getter, void *gpu) {
    unsigned value = 0;
    return getter && getter(gpu, &value) == GPUI_NVML_SUCCESS ? value : 0;
}

unsigned gpui_nvml_select(gpui_nvml_selector *selector, void *gpu, int which) {
    unsigned value = 0;
    return selector && selector(gpu, which, &value) == GPUI_NVML_SUCCESS ? value : 0;
}
