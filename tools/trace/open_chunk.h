// Gives the events of one chunk in order of their start. Most chunks are in that order already, and
// are decoded as they are asked for, which keeps their events in the fastest cache.
#ifndef GPUI_TRACE_OPEN_CHUNK_H
#define GPUI_TRACE_OPEN_CHUNK_H

#include "tools/trace/event.h"
#include "tools/trace/process.h"

// Which events are wanted.
struct gpui_event_selection {
    struct gpui_process *process;
    unsigned kinds;
    uint64_t from_ns;                                                      // they end then or later
    bool (*keep)(const struct gpui_process *, const struct gpui_record *); // may be NULL
    struct gpui_window window;
    unsigned partial_kinds;                    // those that have any of:
    uint32_t skipped_fields[GPUI_EVENT_KINDS]; // as in plain_chunk.h
};

typedef GPUI_ARRAY(struct gpui_chunk_entry *) gpui_chunk_list;

// Those that may hold such events, in order of their first.
gpui_chunk_list gpui_list_chunks(const struct gpui_event_selection *selection);

// The wanted events of a chunk, all at once. All zeros is an empty one.
struct gpui_decoded_chunk {
    uint64_t *words; // the events; those of GPU work are cut short behind their fields
    const struct gpui_event **in_order;
    size_t count;
    size_t capacity;
};

void gpui_decoded_chunk_free(struct gpui_decoded_chunk *decoded);

struct gpui_open_chunk;

// `spare` is NULL, or one whose memory is to be used again. `selection` must outlast its use.
struct gpui_open_chunk *gpui_open_chunk(const struct gpui_event_selection *selection,
                                        struct gpui_chunk_entry *entry,
                                        struct gpui_open_chunk *spare);

// The same, but it leaves all the events in `decoded`, and returns only the next `spare`.
struct gpui_open_chunk *gpui_decode_chunk(const struct gpui_event_selection *selection,
                                          struct gpui_chunk_entry *entry,
                                          struct gpui_open_chunk *spare,
                                          struct gpui_decoded_chunk *decoded);

// The same, over events that are decoded already, perhaps with other kinds among them.
struct gpui_open_chunk *gpui_open_decoded_chunk(const struct gpui_event_selection *selection,
                                                struct gpui_chunk_entry *entry,
                                                struct gpui_open_chunk *spare,
                                                const struct gpui_decoded_chunk *decoded);

// NULL at the end. The event holds until the next call.
const struct gpui_event *gpui_open_chunk_next(struct gpui_open_chunk *chunk);

const struct gpui_chunk_header *gpui_open_chunk_header(const struct gpui_open_chunk *chunk);

// How much memory it may take while it is open, counted in events.
uint64_t gpui_open_chunk_weight(const struct gpui_chunk_header *header);

void gpui_open_chunk_free(struct gpui_open_chunk *chunk);

// At one instant a call comes before GPU work, since it may be the cause of it.
static inline bool gpui_comes_before(const struct gpui_event *a, const struct gpui_event *b) {
    if (a->fields.span.start_ns != b->fields.span.start_ns) {
        return a->fields.span.start_ns < b->fields.span.start_ns;
    }
    int order = GPUI_ORDER(a->kind >= GPUI_WORK_KERNEL, b->kind >= GPUI_WORK_KERNEL);
    return order ? order < 0 : a->position < b->position;
}

#endif
