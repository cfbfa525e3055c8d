// Finds the preloaded library, which lies beside the tool. Each failure costs a message.
#ifndef GPUI_CLI_LIBRARY_H
#define GPUI_CLI_LIBRARY_H

#include <stdbool.h>

#define GPUI_LIBRARY_NAME "libgpuinterpose.so"

// A new string, or NULL.
char *gpui_find_library(void);

// For the programs that this process starts from now on.
bool gpui_preload_library(void);

#endif
