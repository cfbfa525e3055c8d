// Reads the file that the library wrote for one process.
#ifndef GPUI_TRACE_TRACE_FILE_H
#define GPUI_TRACE_TRACE_FILE_H

#include "tools/trace/process.h"

// NULL, with a message, if nothing of it can be read.
struct gpui_process *gpui_read_trace_file(const char *path, int descriptor, uint64_t file_bytes);

#endif
