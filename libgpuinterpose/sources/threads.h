// Samples each thread of this process and of its descendants, such as a loader's workers: time on
// a core and waiting for one, storage traffic, and what it is blocked on.
#ifndef GPUI_SOURCES_THREADS_H
#define GPUI_SOURCES_THREADS_H

#include "libgpuinterpose/recorder/writer.h"

// One look at the threads; always from the same thread. The last one leaves none out.
void gpui_threads_sample(struct gpui_writer *writer, bool last);

// Where the busiest thread that calls CUDA last ran.
uint32_t gpui_threads_busiest_core(void);

void gpui_threads_forget(void);

#endif
