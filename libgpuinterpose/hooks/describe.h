// Reads a finished call's arguments into its record, by their roles in the table.
#ifndef GPUI_HOOKS_DESCRIBE_H
#define GPUI_HOOKS_DESCRIBE_H

#include "common/format/calls.h"

// `call` has its result already.
void gpui_describe(const struct gpui_api *api, const uint64_t *arguments, struct gpui_call *call);

#endif
