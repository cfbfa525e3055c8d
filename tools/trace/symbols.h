// Resolves a stack's addresses to function, file and line.
#ifndef GPUI_TRACE_SYMBOLS_H
#define GPUI_TRACE_SYMBOLS_H

#include "tools/trace/process.h"

// Never empty: what is unknown is one symbol with no names. Holds until the next call.
const gpui_symbols *gpui_resolve(struct gpui_process *process, struct gpui_address address);

#endif
