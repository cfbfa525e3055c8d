// Tells on which of the GPUs that it can see a traced process has a context, as NVML would list it.
#ifndef GPUI_ANALYSIS_HOST_GPU_CONTEXTS_H
#define GPUI_ANALYSIS_HOST_GPU_CONTEXTS_H

#include "tools/analysis/host/slices.h"

bool gpui_has_context(struct gpui_process *process, const char *uuid, struct gpui_interval window);

#endif
