// Samples the traffic of each whole disk.
#ifndef GPUI_SOURCES_DISKS_H
#define GPUI_SOURCES_DISKS_H

#include "libgpuinterpose/recorder/writer.h"

// `text` is room to read into. A span that starts at 0 only learns the totals.
void gpui_disks_sample(struct gpui_writer *writer, struct gpui_span span, char *text, size_t size);

void gpui_disks_forget(void);

#endif
