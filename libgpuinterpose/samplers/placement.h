// Samples the NUMA nodes on which the job's pages lie.
#ifndef GPUI_SAMPLERS_PLACEMENT_H
#define GPUI_SAMPLERS_PLACEMENT_H

#include "libgpuinterpose/buffers/writer.h"

// Whether the pinned memory has changed since the last look, or that look is old.
bool gpui_placement_is_due(void);

void gpui_placement_sample(struct gpui_writer *writer);
#endif
