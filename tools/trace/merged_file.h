// The merged file: each process's header and chunks, compressed, with its stacks resolved.
#ifndef GPUI_TRACE_MERGED_FILE_H
#define GPUI_TRACE_MERGED_FILE_H

#include <stdio.h>

#include "tools/trace/process.h"

#define GPUI_MERGED_MAGIC "GPUIMRG\n"

// Appends the file's processes. False, with a message, if it has none that can be read.
bool gpui_read_merged_file(const char *path, int descriptor, gpui_processes *processes);

// False if writing fails, and errno says why.
bool gpui_write_merged_file(FILE *out, const gpui_processes *processes);

#endif
