// Tells whether anything would be lost if an existing file were replaced.
#ifndef GPUI_TRACE_REPLACING_H
#define GPUI_TRACE_REPLACING_H

#include "tools/trace/process.h"

// Says what the regular file at `path` is, if it would be lost; else NULL. `merged` is what a merge
// puts in its place, and NULL for any other output.
const char *gpui_loss_by_replacing(const char *path, const gpui_processes *merged);

#endif
