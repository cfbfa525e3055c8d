// Makes folders.
#ifndef GPUI_SYSTEM_FOLDERS_H
#define GPUI_SYSTEM_FOLDERS_H

#include <stdbool.h>

// Makes `path` and its parents, and writes its absolute name, of at most PATH_MAX bytes, to
// `absolute`. On failure errno says why.
bool gpui_make_folder(const char *path, char *absolute);

#endif
