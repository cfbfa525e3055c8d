// Keeps the history of the events that give way, in chunks of the file. Its caller holds the file's
// lock.
#ifndef GPUI_RECORDER_HISTORY_H
#define GPUI_RECORDER_HISTORY_H

#include "common/format/trace.h"

// Before the chunk is reused.
void gpui_history_fold(const struct gpui_header *header, const struct gpui_chunk *chunk);

// Whether it has folded events, and lacks a chunk to keep them in.
bool gpui_history_needs_chunk(void);

// Takes an empty chunk for names, for good.
void gpui_history_give_chunk(struct gpui_chunk *chunk);

// Writes it to its chunks.
void gpui_history_publish(void);

void gpui_history_forget(void);

#endif
