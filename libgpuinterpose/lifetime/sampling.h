// Runs the samplers, each at its own pace.
#ifndef GPUI_LIFETIME_SAMPLING_H
#define GPUI_LIFETIME_SAMPLING_H

#include <stdbool.h>
#include <stdint.h>

// The jobs of two background threads; only the first may have descriptors of its own.
void gpui_sample_proc(bool last);
void gpui_sample_nvml(bool last);

// How long the first has nothing to do. In a virtual machine, waking costs as much as a short look.
uint64_t gpui_proc_pause_ns(void);

// While set, each look ends by giving up the host's lock, since the thread may get no last one.
void gpui_sampling_step_down(bool stepping_down);

void gpui_sampling_forget(void);

#endif
