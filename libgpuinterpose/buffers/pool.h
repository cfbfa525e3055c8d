// Hands out the shared chunks. It takes no lock and never waits.
#ifndef GPUI_BUFFERS_POOL_H
#define GPUI_BUFFERS_POOL_H

#include "libgpuinterpose/buffers/shared.h"

// An empty chunk, or NULL if the recorder has not kept up.
struct gpui_chunk *gpui_pool_take(bool for_names);

// Leaves a chunk to the recorder.
void gpui_pool_submit(const struct gpui_chunk *chunk);

// For the recorder, once it has saved that chunk.
void gpui_pool_free(size_t index);

// Numbers the chunks in the order in which they are begun.
uint32_t gpui_pool_next_sequence(void);

#endif
