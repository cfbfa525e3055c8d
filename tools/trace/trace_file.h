// Reads the file that the library wrote for one process.
#ifndef GPUI_TRACE_TRACE_FILE_H
#define GPUI_TRACE_TRACE_FILE_H

#include "tools/trace/process.h"

// Appends its process. False, with a message, if nothing of it can be read.
bool gpui_read_trace_file(const char *path, int descriptor, gpui_processes *processes);

#endif
