// The names of the driver's results.
#ifndef GPUI_OUTPUT_RESULTS_H
#define GPUI_OUTPUT_RESULTS_H

#include "tools/output/phrases.h"

// NULL for a rare one.
const char *gpui_result_name(uint64_t result);

// "error 2, CUDA_ERROR_OUT_OF_MEMORY". `name` may be NULL.
struct gpui_phrase gpui_result_phrase(uint64_t result, const char *name);

#endif
