// Times a small, fixed read from memory. No counter that needs no root shows memory traffic, but
// this read slows when the host's memory is busy, whatever the program itself does.
#ifndef GPUI_SAMPLERS_MEMORY_PROBE_H
#define GPUI_SAMPLERS_MEMORY_PROBE_H

#include <stdint.h>

uint64_t gpui_probe_memory_ns(void);

#endif
