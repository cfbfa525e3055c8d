#include "tools/trace/cursor.h"

#include "tools/trace/limits.h"

struct open_chunk {
    GPUI_ARRAY(struct gpui_event) events;
    size_t next;
    uint64_t most_events; // by its header
};

struct gpui_cursor {
    struct gpui_process *process;
    unsigned mask;
    uint64_t from_ns;
    bool (*keep)(const struct gpui_process *, const struct gpui_record *);
    GPUI_ARRAY(const struct gpui_chunk_entry *) waiting; // latest first
    GPUI_ARRAY(struct open_chunk) heap;
    struct open_chunk spare; // its memory serves the next chunk
    uint64_t open_events;
    bool started;
};

static int by_first_event_falling(const void *left, const void *right) {
    const struct gpui_chunk_header *a = &(*(const struct gpui_chunk_entry *const *)left)->header;
    const struct gpui_chunk_header *b = &(*(const struct gpui_chunk_entry *const *)right)->header;
    return a->first_ns != b->first_ns ? GPUI_ORDER(b->first_ns, a->first_ns)
                                      : GPUI_ORDER(b->sequence, a->sequence);
}

// At one instant a call comes before GPU work, since it may be the cause of it.
static int by_start(const void *left, const void *right) {
    const struct gpui_event *a = left;
    const struct gpui_event *b = right;
    int order = GPUI_ORDER(a->fields.span.start_ns, b->fields.span.start_ns);
    order = order ? order : GPUI_ORDER(a->kind >= GPUI_WORK_KERNEL, b->kind >= GPUI_WORK_KERNEL);
    return order ? order : GPUI_ORDER(a->position, b->position);
}

struct gpui_cursor *gpui_cursor_open(struct gpui_process *process, unsigned mask,
                                     uint64_t from_ns) {
    struct gpui_cursor *cursor = gpui_allocate(1, sizeof *cursor);
    *cursor = (struct gpui_cursor){.process = process, .mask = mask, .from_ns = from_ns};
    for (size_t i = 0; i < process->chunks.count; i++) {
        const struct gpui_chunk_entry *entry = &process->chunks.items[i];
        bool wanted = false;
        for (unsigned kind = 0; kind < GPUI_EVENT_KINDS; kind++) {
            wanted |= entry->header.counts[kind] && gpui_kind_in(kind, mask);
        }
        if (wanted && entry->header.last_ns >= from_ns) {
            *GPUI_APPEND(cursor->waiting) = entry;
        }
    }
    GPUI_SORT(cursor->waiting, by_first_event_falling);
    return cursor;
}

struct gpui_cursor *gpui_cursor_open_chunk(struct gpui_process *process,
                                           const struct gpui_chunk_entry *entry) {
    struct gpui_cursor *cursor = gpui_allocate(1, sizeof *cursor);
    *cursor = (struct gpui_cursor){.process = process, .mask = ~0U};
    *GPUI_APPEND(cursor->waiting) = entry;
    return cursor;
}

void gpui_cursor_keep_only(struct gpui_cursor *cursor,
                           bool (*keep)(const struct gpui_process *, const struct gpui_record *)) {
    cursor->keep = keep;
}

static bool lies_within(struct gpui_span span, const struct gpui_chunk_header *chunk) {
    return span.start_ns >= chunk->first_ns && span.start_ns <= chunk->last_ns &&
           span.duration_ns <= chunk->last_ns - span.start_ns;
}

static bool is_in_window(const struct gpui_record *record, struct gpui_window window) {
    const unsigned spread = 1 << GPUI_THREAD_SAMPLE | 1 << GPUI_HOST_PROCESS |
                            1 << GPUI_HOST_THREAD | 1 << GPUI_SIGNAL | 1 << GPUI_RANGE;
    struct gpui_span span = record->fields.span;
    return span.start_ns < window.to_ns &&
           (gpui_kind_in(record->kind, spread) ? gpui_span_end(span) : span.start_ns) >=
               window.from_ns;
}

static struct open_chunk decode(struct gpui_cursor *cursor, const struct gpui_chunk_entry *entry) {
    struct open_chunk chunk = cursor->spare;
    cursor->spare = (struct open_chunk){0};
    chunk.events.count = 0;
    chunk.next = 0;
    chunk.most_events = gpui_chunk_events(&entry->header);
    cursor->open_events += chunk.most_events;
    uint8_t payload[GPUI_CHUNK_PAYLOAD_BYTES];
    struct gpui_bytes input = gpui_process_read_chunk(cursor->process, entry, payload);
    struct gpui_codec codec = {0};
    struct gpui_record record;
    bool sorted = true;
    uint64_t last_start_ns = 0;
    for (uint32_t position = 0; input.size; position++) {
        bool whole = gpui_decode(&codec, &input, &record);
        if (whole && !gpui_kind_in(record.kind, cursor->mask)) {
            continue;
        }
        if (!whole || chunk.events.count == chunk.most_events ||
            !lies_within(record.fields.span, &entry->header)) {
            gpui_process_lose_chunk(cursor->process, entry, position, "a record is damaged");
            break;
        }
        if (gpui_span_end(record.fields.span) >= cursor->from_ns &&
            is_in_window(&record, cursor->process->window) &&
            (!cursor->keep || cursor->keep(cursor->process, &record))) {
            *GPUI_APPEND(chunk.events) =
                (struct gpui_event){(enum gpui_kind)record.kind, position, record.fields};
            sorted &= record.fields.span.start_ns >= last_start_ns;
            last_start_ns = record.fields.span.start_ns;
        }
    }
    if (!sorted) { // CUPTI delivers streams in no particular order
        GPUI_SORT(chunk.events, by_start);
    }
    return chunk;
}

static const struct gpui_event *head(const struct gpui_cursor *cursor, size_t at) {
    const struct open_chunk *chunk = &cursor->heap.items[at];
    return &chunk->events.items[chunk->next];
}

static bool swap_if_earlier(struct gpui_cursor *cursor, size_t child, size_t parent) {
    if (child >= cursor->heap.count || by_start(head(cursor, child), head(cursor, parent)) >= 0) {
        return false;
    }
    struct open_chunk earlier = cursor->heap.items[child];
    cursor->heap.items[child] = cursor->heap.items[parent];
    cursor->heap.items[parent] = earlier;
    return true;
}

static void retire(struct gpui_cursor *cursor, struct open_chunk chunk) {
    cursor->open_events -= chunk.most_events;
    free(cursor->spare.events.items);
    cursor->spare = chunk;
}

static void advance(struct gpui_cursor *cursor) {
    struct open_chunk *top = &cursor->heap.items[0];
    if (++top->next == top->events.count) {
        retire(cursor, *top);
        *top = cursor->heap.items[--cursor->heap.count];
    }
    for (size_t at = 0;;) {
        size_t child = 2 * at + 1;
        child += child + 1 < cursor->heap.count &&
                 by_start(head(cursor, child + 1), head(cursor, child)) < 0;
        if (!swap_if_earlier(cursor, child, at)) {
            return;
        }
        at = child;
    }
}

static void admit(struct gpui_cursor *cursor, struct open_chunk chunk) {
    if (!chunk.events.count) {
        retire(cursor, chunk);
        return;
    }
    *GPUI_APPEND(cursor->heap) = chunk;
    for (size_t at = cursor->heap.count - 1; at && swap_if_earlier(cursor, at, (at - 1) / 2);) {
        at = (at - 1) / 2;
    }
}

const struct gpui_event *gpui_cursor_next(struct gpui_cursor *cursor) {
    if (cursor->started && cursor->heap.count) {
        advance(cursor);
    }
    cursor->started = true;
    while (cursor->waiting.count) {
        const struct gpui_chunk_entry *entry = cursor->waiting.items[cursor->waiting.count - 1];
        if (cursor->heap.count && entry->header.first_ns > head(cursor, 0)->fields.span.start_ns) {
            break;
        }
        cursor->waiting.count--;
        if (cursor->open_events + gpui_chunk_events(&entry->header) > GPUI_MAX_OPEN_EVENTS) {
            gpui_process_lose_chunk(cursor->process, entry, 0, "too many chunks overlap in time");
        } else {
            admit(cursor, decode(cursor, entry));
        }
    }
    return cursor->heap.count ? head(cursor, 0) : NULL;
}

void gpui_cursor_close(struct gpui_cursor *cursor) {
    for (size_t i = 0; i < cursor->heap.count; i++) {
        free(cursor->heap.items[i].events.items);
    }
    free(cursor->spare.events.items);
    free(cursor->heap.items);
    free(cursor->waiting.items);
    free(cursor);
}
