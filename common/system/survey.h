// Asks NVML, the driver and hwloc, in this order, how this machine is wired. Each adds what it
// knows to a machine that starts as zeros, and each may be missing.
#ifndef GPUI_SYSTEM_SURVEY_H
#define GPUI_SYSTEM_SURVEY_H

#include "common/format/machine.h"
#include "common/system/devices.h"
#include "common/system/nvml.h"

// Every GPU that this job may open, with its links.
void gpui_survey_nvml(struct gpui_machine *machine, const struct gpui_nvml *nvml);

// The GPUs that CUDA shows to this process, and its own word on peer access.
struct gpui_driver_view {
    uint8_t described[GPUI_MAX_GPUS];
    struct gpui_cuda_device devices[GPUI_MAX_GPUS];
    uint8_t peer_access[GPUI_MAX_GPUS][GPUI_MAX_GPUS]; // to each lower ordinal
};

// Into a view that starts as zeros. Needs cuInit.
void gpui_ask_driver(struct gpui_driver_view *view, void *driver);
void gpui_survey_driver(struct gpui_machine *machine, const struct gpui_driver_view *view);

// Sockets, cores and NUMA nodes, and where each GPU hangs.
void gpui_survey_hwloc(struct gpui_machine *machine);

#endif
