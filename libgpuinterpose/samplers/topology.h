// Writes the machine's topology to the trace, with what the job has asked of its driver.
#ifndef GPUI_SAMPLERS_TOPOLOGY_H
#define GPUI_SAMPLERS_TOPOLOGY_H

#include "common/system/nvml.h"

// `nvml` is NULL where it is missing.
void gpui_record_topology(const struct gpui_nvml *nvml);

// Before that, or instead: the peer access among the job's GPUs, if it has several.
void gpui_record_peer_access(void);

#endif
