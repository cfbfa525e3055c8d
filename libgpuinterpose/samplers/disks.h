// Samples the traffic of each whole disk.
#ifndef GPUI_SAMPLERS_DISKS_H
#define GPUI_SAMPLERS_DISKS_H

#include "libgpuinterpose/buffers/writer.h"

// `text` is room to read into. A span that starts at 0 only learns the totals.
void gpui_disks_sample(struct gpui_writer *writer, struct gpui_span span, char *text, size_t size);

#endif
