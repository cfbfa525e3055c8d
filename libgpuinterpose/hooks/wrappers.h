// Two wrappers for each row of the table: one exported, for programs that link the driver, and one
// handed to programs that look the function up.
#ifndef GPUI_HOOKS_WRAPPERS_H
#define GPUI_HOOKS_WRAPPERS_H

#include "common/format/calls.h"

// The wrapper if `function` is the driver's own export of this row; otherwise `function`.
void *gpui_wrap(enum gpui_api_id api, void *function);

// The same for what another library's hook of dlsym gives in place of the driver's function.
void *gpui_wrap_substitute(enum gpui_api_id api, void *function);

// The same for cuGetProcAddress, where one name stands for several variants. The address of the
// function tells which was chosen; if it is no export of the driver, the version and the flags do.
void *gpui_wrap_variant(const char *base_name, int cuda_version, uint64_t flags, void *function);

// Tells the trace of look-ups that gave an unknown variant of a wrapped call.
void gpui_report_unwrapped(void);

#endif
