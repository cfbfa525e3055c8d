// Writes the machine's wiring to the trace.
#ifndef GPUI_SOURCES_WIRING_H
#define GPUI_SOURCES_WIRING_H

#include "common/system/nvml.h"

// `nvml` is NULL where it is missing. On a thread that has left the program's descriptors, if it
// can: hwloc opens hundreds of files, and complains on stderr of odd firmware.
void gpui_record_wiring(const struct gpui_nvml *nvml);

// Before that, with the program's descriptors: asks the driver, and with several GPUs writes that.
void gpui_record_peer_access(void);

#endif
