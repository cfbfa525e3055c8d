// Samples the host as a whole: its processes, cores, disks, pressure and memory.
#ifndef GPUI_SOURCES_HOST_H
#define GPUI_SOURCES_HOST_H

#include "libgpuinterpose/recorder/writer.h"

void gpui_host_sample(struct gpui_writer *writer);

void gpui_host_forget(void);

#endif
