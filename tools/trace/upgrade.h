// Turns the headers of an older trace into today's. No other file knows an older layout.
#ifndef GPUI_TRACE_UPGRADE_H
#define GPUI_TRACE_UPGRADE_H

#include "common/format/trace.h"

// `version` is that of the process's header as it is stored, in a trace or a merged file.
static inline bool gpui_version_has_checksums(uint32_t version) {
    return version >= 2;
}

void gpui_upgrade_header(struct gpui_header *header);
void gpui_upgrade_chunk_header(uint32_t version, struct gpui_chunk_header *header);

#endif
