#include "tools/trace/open_chunk.h"

#include "tools/trace/packed_chunk.h"
#include "tools/trace/plain_chunk.h"

enum order {
    UNKNOWN,
    IN_ORDER,
    MIXED, // as CUPTI delivers several streams, and as nested ranges end
};

enum {
    EVENT_WORDS = sizeof(struct gpui_event) / sizeof(uint64_t),
    WORK_WORDS =
        (offsetof(struct gpui_event, fields) + sizeof(struct gpui_work)) / sizeof(uint64_t),
};

struct gpui_open_chunk {
    const struct gpui_event_selection *selection;
    const struct gpui_chunk_entry *entry;
    uint64_t events_left; // by its header
    const struct gpui_event *(*give_next)(struct gpui_open_chunk *chunk);
    const struct gpui_event **next; // these two: of decoded events
    const struct gpui_event **end;
    struct gpui_packed_reader packed;
    struct gpui_plain_reader plain;
    struct gpui_bytes payload;
    uint8_t *memory;
    size_t memory_bytes;
    struct gpui_decoded_chunk mixed;
};

static int by_first_event(const void *left, const void *right) {
    const struct gpui_chunk_header *a = &(*(const struct gpui_chunk_entry *const *)left)->header;
    const struct gpui_chunk_header *b = &(*(const struct gpui_chunk_entry *const *)right)->header;
    int order = GPUI_ORDER(a->first_ns, b->first_ns);
    order = order ? order : GPUI_ORDER(a->sequence, b->sequence);
    return order ? order : GPUI_ORDER(b, a);
}

gpui_chunk_list gpui_list_chunks(const struct gpui_event_selection *selection) {
    gpui_chunk_list list = {0};
    for (size_t i = 0; i < selection->process->chunks.count; i++) {
        struct gpui_chunk_entry *entry = &selection->process->chunks.items[i];
        if ((entry->kinds & selection->kinds) && entry->header.last_ns >= selection->from_ns) {
            *GPUI_APPEND(list) = entry;
        }
    }
    GPUI_SORT(list, by_first_event);
    return list;
}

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

static bool is_wanted(const struct gpui_event_selection *selection,
                      const struct gpui_event *event) {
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

static const struct gpui_event *next_decoded(struct gpui_open_chunk *chunk) {
    unsigned kinds = chunk->selection->kinds;
    for (const struct gpui_event **next = chunk->next; next < chunk->end; next++) {
        const struct gpui_event *event = *next;
        gpui_prefetch_beyond((const void *)next, sizeof(void *));
        gpui_prefetch_beyond(event, sizeof *event);
        if (kinds >> event->kind & 1) {
            chunk->next = next + 1;
            return event;
        }
    }
    return NULL;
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

void gpui_decoded_chunk_free(struct gpui_decoded_chunk *decoded) {
    free(decoded->words);
    free((void *)decoded->in_order);
}

static void make_room(struct gpui_decoded_chunk *decoded, size_t events) {
    if (decoded->capacity < events) {
        gpui_decoded_chunk_free(decoded);
        decoded->capacity = events;
        decoded->words =
            gpui_checked(malloc(events * sizeof(struct gpui_event) + GPUI_PREFETCH_BYTES));
        decoded->in_order = (const struct gpui_event **)gpui_allocate(
            2 * events * sizeof(void *) + GPUI_PREFETCH_BYTES, 1);
    }
}

static void decode_all(struct gpui_open_chunk *chunk, enum order order,
                       struct gpui_decoded_chunk *decoded) {
    make_room(decoded, gpui_max(1, chunk->events_left));
    uint64_t *at = decoded->words;
    size_t count = 0;
    for (const struct gpui_event *event; (event = chunk->give_next(chunk));) {
        decoded->in_order[count++] = (const struct gpui_event *)at;
        if (gpui_kind_in(event->kind, GPUI_WORK_MASK)) {
            memcpy(at, event, WORK_WORDS * sizeof *at);
            at += WORK_WORDS;
        } else {
            memcpy(at, event, EVENT_WORDS * sizeof *at);
            at += EVENT_WORDS;
        }
    }
    decoded->count = count;
    if (order == MIXED) {
        sort(decoded->in_order, decoded->in_order + count, count);
    }
}

static enum order load(struct gpui_open_chunk *chunk, const struct gpui_event_selection *selection,
                       struct gpui_chunk_entry *entry) {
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
    return order;
}

struct gpui_open_chunk *gpui_open_decoded_chunk(const struct gpui_event_selection *selection,
                                                struct gpui_chunk_entry *entry,
                                                struct gpui_open_chunk *spare,
                                                const struct gpui_decoded_chunk *decoded) {
    struct gpui_open_chunk *chunk = spare ? spare : gpui_allocate(1, sizeof *chunk);
    chunk->selection = selection;
    chunk->entry = entry;
    chunk->give_next = next_decoded;
    chunk->next = decoded->in_order;
    chunk->end = decoded->in_order + decoded->count;
    return chunk;
}

struct gpui_open_chunk *gpui_open_chunk(const struct gpui_event_selection *selection,
                                        struct gpui_chunk_entry *entry,
                                        struct gpui_open_chunk *spare) {
    struct gpui_open_chunk *chunk = spare ? spare : gpui_allocate(1, sizeof *chunk);
    if (load(chunk, selection, entry) != MIXED) {
        return chunk;
    }
    decode_all(chunk, MIXED, &chunk->mixed);
    return gpui_open_decoded_chunk(selection, entry, chunk, &chunk->mixed);
}

struct gpui_open_chunk *gpui_decode_chunk(const struct gpui_event_selection *selection,
                                          struct gpui_chunk_entry *entry,
                                          struct gpui_open_chunk *spare,
                                          struct gpui_decoded_chunk *decoded) {
    struct gpui_open_chunk *chunk = spare ? spare : gpui_allocate(1, sizeof *chunk);
    decode_all(chunk, load(chunk, selection, entry), decoded);
    return chunk;
}

const struct gpui_event *gpui_open_chunk_next(struct gpui_open_chunk *chunk) {
    return chunk->give_next(chunk);
}

void gpui_open_chunk_free(struct gpui_open_chunk *chunk) {
    if (chunk) {
        free(chunk->packed.patterns.all.items);
        free(chunk->memory);
        gpui_decoded_chunk_free(&chunk->mixed);
        free(chunk);
    }
}
