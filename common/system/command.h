// A process's command line, fit to be stored: arguments that look like credentials are masked.
#ifndef GPUI_SYSTEM_COMMAND_H
#define GPUI_SYSTEM_COMMAND_H

#include <stddef.h>

// Joins the NUL-separated arguments with spaces, in place. A masked value becomes "***", or as
// many stars as it had characters if those were fewer.
void gpui_join_arguments(char *arguments, size_t length);

// `process_folder` is as "/proc/12". Empty on failure.
void gpui_read_command(const char *process_folder, char *command, size_t size);

#endif
