// Starts a synthetic trace in a case's folder.
#ifndef GPUI_UNIT_TRACE_BUILDER_H
#define GPUI_UNIT_TRACE_BUILDER_H

#include "tests/trace_writer.h"
#include "tests/unit/support/unit.h"

// `run` names a folder in the case's own.
static inline struct trace *trace_start(const char *run, uint32_t pid) {
    return trace_create(unit_path(run), pid);
}

#endif
