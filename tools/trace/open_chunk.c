#include "tools/trace/open_chunk.h"

#include "tools/trace/packed_chunk.h"
#include "tools/trace/plain_chunk.h"

enum order {
    UNKNOWN,
    IN_ORDER,
    MIXED, // as CUPTI delivers several streams, and as nested ranges end
};

struct gpui_open_chunk {
    const struct gpui_selection *selection;
    const struct gpui_chunk_entry *entry;
    uint64_t events_left; // by its header
    const struct gpui_event *(*give_next)(struct gpui_open_chunk *chunk);
    struct gpui_packed_reader packed;
    struct gpui_plain_reader plain;
    struct gpui_bytes payload;
    uint8_t *memory;
    size_t memory_bytes;
    GPUI_ARRAY(struct gpui_event) events; // these three: of a mixed one
    const struct gpui_event **sorted;
    size_t next;
};

const struct gpui_chunk_header *gpui_open_chunk_header(const struct gpui_open_chunk *chunk) {
    return &chunk->entry->header;
}

uint64_t gpui_open_chunk_weight(const struct gpui_chunk_header *header) {
    size_t bytes = sizeof(struct gpui_open_chunk) + header->committed_bytes + GPUI_OVERREAD_BYTES;
    return gpui_max(gpui_chunk_events(header), bytes / sizeof(struct gpui_event));
}

static void start_reading(struct gpui_open_chunk *chunk) {
    struct gpui_bytes payload = chunk->payload;
    chunk->events_left = gpui_chunk_events(&chunk->entry->header);
    if (chunk->entry->packed) {
        gpui_packed_start(&chunk->packed, payload, payload.size ? chunk->events_left : 0);
    } else {
        gpui_plain_start(&chunk->plain, payload);
    }
}

static bool is_wanted(const struct gpui_selection *selection, const struct gpui_event *event) {
    const unsigned spread = 1 << GPUI_THREAD_SAMPLE | 1 << GPUI_HOST_PROCESS |
                            1 << GPUI_HOST_THREAD | 1 << GPUI_FOLLOWED_THREAD | 1 << GPUI_SIGNAL |
                            1 << GPUI_RANGE | 1 << GPUI_COVERAGE | 1 << GPUI_COUNT;
    struct gpui_window window = selection->window;
    struct gpui_span span = event->fields.span;
    return gpui_span_end(span) >= selection->from_ns && span.start_ns < window.to_ns &&
           (gpui_kind_in(event->kind, spread) ? gpui_span_end(span) : span.start_ns) >=
               window.from_ns &&
           (!selection->keep ||
            selection->keep(selection->process,
                            &(struct gpui_record){event->kind, event->fields, {0}}));
}

static bool lies_within(struct gpui_span span, const struct gpui_chunk_header *chunk) {
    return span.start_ns >= chunk->first_ns && span.start_ns <= chunk->last_ns &&
           span.duration_ns <= chunk->last_ns - span.start_ns;
}

// At its end, or at an event that cannot be. Returns NULL.
__attribute__((noinline)) static const struct gpui_event *
stop(struct gpui_open_chunk *chunk, const struct gpui_event *impossible) {
    bool packed = chunk->entry->packed;
    uint32_t position = packed ? chunk->packed.position : chunk->plain.position;
    if (impossible || (packed ? chunk->packed.damaged : !chunk->plain.is_whole)) {
        gpui_process_lose_chunk(chunk->selection->process, chunk->entry,
                                impossible ? impossible->position : position,
                                "a record is damaged");
    }
    return NULL;
}

GPUI_ALWAYS_INLINE const struct gpui_event *decode(struct gpui_open_chunk *chunk, bool packed,
                                                   const uint32_t *skipped) {
    unsigned kinds = chunk->selection->kinds;
    const struct gpui_event *event = packed ? gpui_packed_next(&chunk->packed, kinds)
                                            : gpui_plain_next(&chunk->plain, kinds, skipped);
    if (!event || !chunk->events_left-- ||
        !lies_within(event->fields.span, &chunk->entry->header)) {
        return stop(chunk, event);
    }
    return event;
}

static const struct gpui_event *next_plain(struct gpui_open_chunk *chunk) {
    return decode(chunk, false, NULL);
}

static const struct gpui_event *next_plain_in_part(struct gpui_open_chunk *chunk) {
    return decode(chunk, false, chunk->selection->skipped_fields);
}

static const struct gpui_event *next_packed(struct gpui_open_chunk *chunk) {
    return decode(chunk, true, NULL);
}

static const struct gpui_event *next_wanted(struct gpui_open_chunk *chunk) {
    const struct gpui_event *event = NULL;
    do {
        event = chunk->entry->packed ? next_packed(chunk) : next_plain(chunk);
    } while (event && !is_wanted(chunk->selection, event));
    return event;
}

static const struct gpui_event *next_sorted(struct gpui_open_chunk *chunk) {
    return chunk->next < chunk->events.count ? chunk->sorted[chunk->next++] : NULL;
}

// A merge sort that leaves alone what is in order, which most of a chunk is. `spare` is as long.
static void sort(const struct gpui_event **items, const struct gpui_event **spare, size_t count) {
    for (size_t width = 1; width < count; width *= 2) {
        for (size_t middle = width; middle < count; middle += 2 * width) {
            if (!gpui_comes_before(items[middle], items[middle - 1])) {
                continue;
            }
            size_t end = gpui_min(count, middle + width);
            memcpy((void *)spare, (const void *)(items + middle - width), width * sizeof(void *));
            for (size_t left = 0, right = middle, to = middle - width; left < width; to++) {
                bool from_right = right < end && gpui_comes_before(items[right], spare[left]);
                items[to] = from_right ? items[right++] : spare[left++];
            }
        }
    }
}

static void decode_and_sort(struct gpui_open_chunk *chunk) {
    chunk->events.count = 0;
    chunk->next = 0;
    size_t most = 0;
    for (unsigned kind = 0; kind < GPUI_EVENT_KINDS; kind++) {
        most += gpui_kind_in(kind, chunk->selection->kinds) ? chunk->entry->header.counts[kind] : 0;
    }
    if (chunk->events.capacity < most) {
        free(chunk->events.items);
        chunk->events.items = gpui_checked(reallocarray(NULL, most, sizeof *chunk->events.items));
        chunk->events.capacity = most;
    }
    for (const struct gpui_event *event; (event = chunk->give_next(chunk));) {
        *GPUI_PUSH(chunk->events) = *event;
    }
    size_t count = chunk->events.count;
    free((void *)chunk->sorted);
    chunk->sorted = (const struct gpui_event **)gpui_allocate(2 * count, sizeof(void *));
    for (size_t i = 0; i < count; i++) {
        chunk->sorted[i] = &chunk->events.items[i];
    }
    sort(chunk->sorted, chunk->sorted + count, count);
}

struct gpui_open_chunk *gpui_open_chunk(const struct gpui_selection *selection,
                                        struct gpui_chunk_entry *entry,
                                        struct gpui_open_chunk *spare) {
    struct gpui_open_chunk *chunk = spare ? spare : gpui_allocate(1, sizeof *chunk);
    const struct gpui_chunk_header *header = &entry->header;
    struct gpui_window window = selection->window;
    if (chunk->memory_bytes < header->committed_bytes + GPUI_OVERREAD_BYTES) {
        free(chunk->memory);
        chunk->memory_bytes = header->committed_bytes + GPUI_OVERREAD_BYTES;
        chunk->memory = gpui_allocate(chunk->memory_bytes, 1);
    }
    chunk->selection = selection;
    chunk->entry = entry;
    bool all_wanted = !selection->keep && header->last_ns < window.to_ns &&
                      header->first_ns >= gpui_max(selection->from_ns, window.from_ns);
    chunk->give_next = !all_wanted                               ? next_wanted
                       : entry->packed                           ? next_packed
                       : entry->kinds & selection->partial_kinds ? next_plain_in_part
                                                                 : next_plain;
    chunk->payload = gpui_process_read_chunk(selection->process, entry, chunk->memory);
    start_reading(chunk);
    enum order order = __atomic_load_n(&entry->order, __ATOMIC_RELAXED);
    if (order == UNKNOWN && chunk->payload.size) {
        bool in_order = entry->packed ? gpui_packed_is_in_order(&chunk->packed)
                                      : gpui_plain_is_in_order(chunk->payload);
        order = in_order ? IN_ORDER : MIXED;
        __atomic_store_n(&entry->order, (uint8_t)order, __ATOMIC_RELAXED);
    }
    if (order == MIXED) {
        decode_and_sort(chunk);
        chunk->give_next = next_sorted;
    }
    return chunk;
}

const struct gpui_event *gpui_open_chunk_next(struct gpui_open_chunk *chunk) {
    return chunk->give_next(chunk);
}

void gpui_open_chunk_free(struct gpui_open_chunk *chunk) {
    if (chunk) {
        free(chunk->packed.patterns.all.items);
        free(chunk->memory);
        free(chunk->events.items);
        free((void *)chunk->sorted);
        free(chunk);
    }
}
