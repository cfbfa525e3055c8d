// Writes the machine's wiring to the trace.
#ifndef GPUI_SOURCES_WIRING_H
#define GPUI_SOURCES_WIRING_H

#include "common/system/nvml.h"

// `nvml` is NULL where it is missing.
void gpui_record_wiring(const struct gpui_nvml *nvml);

// At once, and in every process with several GPUs: what the driver alone tells.
void gpui_record_peer_access(void);

#endif
