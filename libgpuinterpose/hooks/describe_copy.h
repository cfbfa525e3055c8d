// Reads sizes, directions and kinds of memory from a call's arguments.
#ifndef GPUI_HOOKS_DESCRIBE_COPY_H
#define GPUI_HOOKS_DESCRIBE_COPY_H

#include "common/format/calls.h"

// `argument` points into the call's arguments, since some roles span several.
void gpui_describe_copy(enum gpui_argument role, const uint64_t *argument, struct gpui_call *call);

// After the last argument: puts the host's buffer in `object`, and tells a copy between devices.
void gpui_finish_copy(struct gpui_call *call);

#endif
