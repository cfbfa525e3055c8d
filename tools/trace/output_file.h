// Writes a result to a file that appears whole or not at all, and never in place of an input, a
// recording or a link.
#ifndef GPUI_TRACE_OUTPUT_FILE_H
#define GPUI_TRACE_OUTPUT_FILE_H

#include <stdio.h>

#include "tools/trace/support.h"

// False if writing fails, and errno says why.
typedef bool gpui_producer(FILE *out, const void *content);

// `inputs` are as the user named them. False, with a message, if the file was not written.
bool gpui_write_output(const char *path, char *const *inputs, size_t input_count,
                       gpui_producer *produce, const void *content);

// The same, but it may take the place of an earlier merged file.
bool gpui_write_merged_output(const char *path, char *const *inputs, size_t input_count,
                              gpui_producer *produce, const void *content);

// For a producer that must open the file itself: its name until it is whole.
const char *gpui_unfinished_output(void);

#endif
