// Finds the CUPTI to use.
#ifndef GPUI_CUPTI_LIBRARY_H
#define GPUI_CUPTI_LIBRARY_H

#include <stdint.h>

// The copy that is in the process already, or NULL.
void *gpui_cupti_loaded(void);

// `chosen` if that is set; else the copy in the process, the one that belongs with the program's
// CUDA libraries, or the system's. NULL if there is none.
void *gpui_cupti_open(const char *chosen, uint32_t driver_version);

#endif
