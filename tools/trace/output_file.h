// Writes a result to a file that appears whole or not at all, and that destroys nothing.
#ifndef GPUI_TRACE_OUTPUT_FILE_H
#define GPUI_TRACE_OUTPUT_FILE_H

#include <stdio.h>

#include "tools/trace/process.h"

struct gpui_output {
    const char *path;
    char *const *inputs; // as the user named them
    size_t input_count;
    bool force;                   // replace even what would be lost; never an input or a link
    const gpui_processes *merged; // only of a merge: what it writes
};

// False if writing fails, and errno says why.
typedef bool gpui_producer(FILE *out, const void *content);

// For a refusal before long work. False, with a message, if the path may not be replaced.
bool gpui_check_output(const struct gpui_output *output);

// A file that is replaced passes on its permissions. False, with a message, if it was not written.
bool gpui_write_output(const struct gpui_output *output, gpui_producer *produce,
                       const void *content);

// For a producer that must open the file itself: its name until it is whole.
const char *gpui_unfinished_output(void);

#endif
