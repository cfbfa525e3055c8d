// Makes a stream of items in batches, a bounded distance ahead of its reader, perhaps on a spare
// core. The items are the same either way, if the producer reads nothing that the reader changes.
#ifndef GPUI_TRACE_READ_AHEAD_H
#define GPUI_TRACE_READ_AHEAD_H

#include "tools/trace/support.h"

enum {
    GPUI_LEAST_BATCH_ITEMS = 32, // that a batch has room for
};

// Fills in the next items, and returns how many; 0 at the end. `items` holds zeros at first, and
// later what the producer and the reader left there.
typedef size_t gpui_batch_producer(void *source, void *items, size_t room);

struct gpui_read_ahead {
    char *next; // these two: in the reader's batch
    char *end;
    struct gpui_batches *batches;
};

// `source` is the producer's until gpui_read_ahead_stop.
struct gpui_read_ahead gpui_read_ahead_start(gpui_batch_producer *produce, void *source,
                                             size_t item_bytes, bool may_take_core);

// The part of gpui_read_ahead_next for the first of a batch. False at the end.
bool gpui_read_ahead_take_batch(struct gpui_read_ahead *ahead);

// NULL at the end. The item is the caller's until it asks for one of the batch after the next.
GPUI_ALWAYS_INLINE void *gpui_read_ahead_next(struct gpui_read_ahead *ahead, size_t item_bytes) {
    if (ahead->next == ahead->end && !gpui_read_ahead_take_batch(ahead)) {
        return NULL;
    }
    char *item = ahead->next;
    ahead->next += item_bytes;
    gpui_prefetch_beyond(item, item_bytes);
    return item;
}

// Takes one of zeros too.
void gpui_read_ahead_stop(struct gpui_read_ahead *ahead);

#endif
