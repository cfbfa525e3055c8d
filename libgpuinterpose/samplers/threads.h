// Samples each thread of the job and of its descendants, such as a loader's workers: time on
// a core and waiting for one, storage traffic, and what it is blocked on.
#ifndef GPUI_SAMPLERS_THREADS_H
#define GPUI_SAMPLERS_THREADS_H

#include "libgpuinterpose/buffers/writer.h"

// One look at the threads; always from the same thread. The last one leaves none out.
void gpui_threads_sample(struct gpui_writer *writer, bool last);

// Where the busiest thread that calls CUDA last ran.
uint32_t gpui_threads_busiest_core(void);

#endif
