// The first release stored whole command lines. They are filtered on reading, as they now are on
// recording, unless GPUI_COMMANDS=full.
#ifndef GPUI_TRACE_STORED_COMMANDS_H
#define GPUI_TRACE_STORED_COMMANDS_H

#include "tools/trace/process.h"

// Once its names are read, and before it is narrowed.
void gpui_filter_stored_commands(struct gpui_process *process);

// Before a merge. A neighbour's command outlives its samples, when those are overwritten or cut
// off.
void gpui_filter_unused_texts(struct gpui_process *process);

// Copies a chunk of names, with its texts as they now are. `out` has GPUI_MAX_PACKED_BYTES to
// spare.
struct gpui_bytes gpui_with_filtered_texts(const struct gpui_process *process,
                                           struct gpui_bytes names, uint8_t *out);

#endif
