// Samples what limits the job: its cgroup's quota and memory, and the cores that it may have.
#ifndef GPUI_SAMPLERS_LIMITS_H
#define GPUI_SAMPLERS_LIMITS_H

#include <sched.h>

#include "libgpuinterpose/buffers/writer.h"

// `core` is where the process does its work.
void gpui_limits_sample(struct gpui_writer *writer, const cpu_set_t *granted, uint32_t core);

#endif
