// Samples every GPU of the host through NVML: who is on it, its clocks, and its link. The first
// look also surveys the machine.
#ifndef GPUI_SOURCES_GPUS_H
#define GPUI_SOURCES_GPUS_H

#include <stdbool.h>

// Always from the same thread, which may lose the program's descriptors.
void gpui_gpus_sample(bool last);

// A child forked in the middle of an NVML call would find NVML's locks taken.
void gpui_gpus_before_fork(void);
void gpui_gpus_after_fork(bool in_child);

#endif
