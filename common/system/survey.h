// Asks NVML, the driver and hwloc, in this order, how this machine is wired. Each adds what it
// knows to a machine that starts as zeros, and each may be missing.
#ifndef GPUI_SYSTEM_SURVEY_H
#define GPUI_SYSTEM_SURVEY_H

#include "common/format/machine.h"
#include "common/system/nvml.h"

// Every GPU that this job may open, with its links.
void gpui_survey_nvml(struct gpui_machine *machine, const struct gpui_nvml *nvml);

// Those that CUDA shows to this process, and its own word on peer access. Needs cuInit.
void gpui_survey_driver(struct gpui_machine *machine, void *driver);

// Sockets, cores and NUMA nodes, and where each GPU hangs.
void gpui_survey_hwloc(struct gpui_machine *machine);

#endif
