// Loads NVML for the library alone, so that its descriptors and its state are not the program's.
#ifndef GPUI_SOURCES_NVML_COPY_H
#define GPUI_SOURCES_NVML_COPY_H

#include "common/system/nvml.h"

// The calling thread loses the program's descriptors, and alone may use NVML from then on. Where
// the system does not allow that, it starts the copy that the program would get.
bool gpui_nvml_open_apart(struct gpui_nvml *nvml);

#endif
