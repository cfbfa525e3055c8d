// Decodes a trace's chunks on spare cores, a bounded distance ahead of the cursors that share them.
// The events are the same as those that a cursor decodes for itself.
#ifndef GPUI_TRACE_DECODERS_H
#define GPUI_TRACE_DECODERS_H

#include "tools/trace/open_chunk.h"

struct gpui_decoders;

// Of the kinds in `mask`, in the process's window. NULL if no thread is asked for, or can be had.
struct gpui_decoders *gpui_decoders_start(struct gpui_process *process, unsigned mask,
                                          size_t threads);

// Once their cursors are closed. Takes NULL too.
void gpui_decoders_stop(struct gpui_decoders *decoders);

// The rest is for the cursor. The decoders wait for a reader from its joining to its leaving.
size_t gpui_decoders_join(struct gpui_decoders *decoders);
void gpui_decoders_leave(struct gpui_decoders *decoders, size_t reader);

// A reader asks in the order of gpui_list_chunks. NULL if it is to decode this chunk itself, as
// when it joined late.
struct gpui_decoded_chunk *gpui_decoders_take(struct gpui_decoders *decoders, size_t reader,
                                              const struct gpui_chunk_entry *entry);
void gpui_decoders_give_back(struct gpui_decoders *decoders, struct gpui_decoded_chunk *decoded);

#endif
