// Finds the preloaded library: beside the tool, as it is built, or in ../lib, as it is installed.
// No path is compiled in, so an installed tree can be moved. Each failure costs a message.
#ifndef GPUI_CLI_LIBRARY_H
#define GPUI_CLI_LIBRARY_H

#include <stdbool.h>

#define GPUI_LIBRARY_NAME "libgpuinterpose.so"

// A new string, or NULL.
char *gpui_find_library(void);

// For the programs that this process starts from now on.
bool gpui_preload_library(void);

#endif
