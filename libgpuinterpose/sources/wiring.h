// Writes the machine's wiring to the trace.
#ifndef GPUI_SOURCES_WIRING_H
#define GPUI_SOURCES_WIRING_H

#include "common/system/nvml.h"

// `nvml` is NULL where it is missing.
void gpui_record_wiring(const struct gpui_nvml *nvml);

#endif
