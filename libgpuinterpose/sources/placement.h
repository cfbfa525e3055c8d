// Samples the NUMA nodes on which the process's pages lie.
#ifndef GPUI_SOURCES_PLACEMENT_H
#define GPUI_SOURCES_PLACEMENT_H

#include "libgpuinterpose/recorder/writer.h"

// Whether the pinned memory has changed since the last look, or that look is old.
bool gpui_placement_is_due(void);

void gpui_placement_sample(struct gpui_writer *writer);
void gpui_placement_forget(void);

#endif
