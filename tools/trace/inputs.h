// Opens the folders, traces and merged files that a user names, as one set of processes.
#ifndef GPUI_TRACE_INPUTS_H
#define GPUI_TRACE_INPUTS_H

#include "tools/trace/process.h"

// Fills `processes` in order of their start, each once. A bad file inside a folder is skipped with
// a warning. False, with a message, if a named input gives nothing.
bool gpui_open_inputs(char *const *paths, size_t count, gpui_processes *processes);

// Whether `path` is, by whatever name or link, a file that these inputs stand for, readable or not.
bool gpui_is_among_inputs(const char *path, char *const *inputs, size_t count);

// Whether a file of this name in a folder is read.
bool gpui_is_trace_name(const char *name);

// Places the processes on the wall clock, and puts them in order of their start.
void gpui_align(gpui_processes *processes);

void gpui_close_inputs(gpui_processes *processes);

#endif
