// Samples each of this process's threads: time on a core, time waiting for one, and which core.
#ifndef GPUI_SOURCES_THREADS_H
#define GPUI_SOURCES_THREADS_H

#include <stdbool.h>

// One look at the threads; always from the same thread. The last one leaves none out.
void gpui_threads_sample(bool last);

void gpui_threads_forget(void);

#endif
