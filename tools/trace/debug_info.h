// Looks an address up in a program file's symbols and debugging information.
#ifndef GPUI_TRACE_DEBUG_INFO_H
#define GPUI_TRACE_DEBUG_INFO_H

#include "tools/trace/names.h"

// Appends nothing if the file is gone, or is no longer the one that ran.
void gpui_read_debug_info(const struct gpui_module *module, uint64_t address,
                          gpui_symbols *symbols);

#endif
