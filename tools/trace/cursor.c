#include "tools/trace/cursor.h"

#include "tools/trace/decoders.h"
#include "tools/trace/limits.h"
#include "tools/trace/progress.h"

struct source {
    uint64_t start_ns; // of its head
    const struct gpui_event *head;
    struct gpui_open_chunk *chunk;
    struct gpui_decoded_chunk *shared; // of the decoders; may be NULL
};

struct gpui_cursor {
    struct gpui_event_selection selection;
    gpui_chunk_list chunks;
    size_t admitted;          // of those
    uint64_t waiting_from_ns; // of the next; 0 at first
    GPUI_ARRAY(struct source) heap;
    uint64_t others_from_ns;       // no chunk but the heap's first has an event before this
    struct gpui_open_chunk *spare; // its memory serves the next chunk
    uint64_t open_weight;
    struct gpui_decoders *decoders; // may be NULL
    size_t reader;                  // its number there
};

static struct gpui_cursor *new_cursor(struct gpui_event_selection selection) {
    struct gpui_cursor *cursor = gpui_allocate(1, sizeof *cursor);
    cursor->selection = selection;
    cursor->selection.window = selection.process->window;
    gpui_progress_begin();
    return cursor;
}

struct gpui_cursor *gpui_cursor_open(struct gpui_process *process, unsigned mask,
                                     uint64_t from_ns) {
    struct gpui_cursor *cursor = new_cursor(
        (struct gpui_event_selection){.process = process, .kinds = mask, .from_ns = from_ns});
    cursor->chunks = gpui_list_chunks(&cursor->selection);
    return cursor;
}

struct gpui_cursor *gpui_cursor_open_chunk(struct gpui_process *process,
                                           struct gpui_chunk_entry *entry) {
    struct gpui_cursor *cursor =
        new_cursor((struct gpui_event_selection){.process = process, .kinds = ~0U});
    *GPUI_APPEND(cursor->chunks) = entry;
    return cursor;
}

void gpui_cursor_keep_only(struct gpui_cursor *cursor,
                           bool (*keep)(const struct gpui_process *, const struct gpui_record *)) {
    cursor->selection.keep = keep;
}

void gpui_cursor_look_back(struct gpui_cursor *cursor) {
    cursor->selection.window.from_ns = 0;
}

static uint32_t field_bits(size_t offset, size_t bytes) {
    return ((UINT32_C(1) << bytes / sizeof(uint64_t)) - 1) << offset / sizeof(uint64_t);
}

#define FIELDS(member)                                                                             \
    field_bits(offsetof(union gpui_fields, member), sizeof((union gpui_fields){0}.member))

void gpui_cursor_skip_kernel_details(struct gpui_cursor *cursor, enum gpui_kind kind) {
    cursor->selection.partial_kinds |= 1U << kind;
    cursor->selection.skipped_fields[kind] =
        kind == GPUI_CALL_LAUNCH ? FIELDS(call.name) | FIELDS(call.stack) | FIELDS(call.shape)
                                 : FIELDS(work.name) | FIELDS(work.threads);
}

void gpui_cursor_use_decoders(struct gpui_cursor *cursor, struct gpui_decoders *decoders) {
    cursor->decoders = decoders;
    cursor->reader = decoders ? gpui_decoders_join(decoders) : 0;
}

// Ties go by the chunk, so that the order does not depend on which other kinds are read.
__attribute__((noinline)) static bool wins_tie(struct source a, struct source b) {
    return gpui_comes_before(a.head, b.head) ||
           (!gpui_comes_before(b.head, a.head) &&
            gpui_open_chunk_header(a.chunk) < gpui_open_chunk_header(b.chunk));
}

static inline bool is_earlier(const struct source *a, const struct source *b) {
    return a->start_ns != b->start_ns ? a->start_ns < b->start_ns : wins_tie(*a, *b);
}

static void retire(struct gpui_cursor *cursor, struct source source) {
    cursor->open_weight -= gpui_open_chunk_weight(gpui_open_chunk_header(source.chunk));
    gpui_open_chunk_free(cursor->spare);
    cursor->spare = source.chunk;
    if (source.shared) {
        gpui_decoders_give_back(cursor->decoders, source.shared);
    }
}

// Gives the heap's first chunk its next `head`, and moves it to its place.
static inline void advance(struct gpui_cursor *cursor, const struct gpui_event *head) {
    struct source *heap = cursor->heap.items;
    struct source moved = {head ? head->fields.span.start_ns : 0, head, heap[0].chunk,
                           heap[0].shared};
    if (!head) {
        retire(cursor, moved);
        moved = heap[--cursor->heap.count];
    }
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < cursor->heap.count; at = child) {
        child += child + 1 < cursor->heap.count && is_earlier(&heap[child + 1], &heap[child]);
        if (!is_earlier(&heap[child], &moved)) {
            break;
        }
        heap[at] = heap[child];
    }
    heap[at] = moved;
}

static void admit(struct gpui_cursor *cursor, struct gpui_chunk_entry *entry) {
    uint64_t weight = gpui_open_chunk_weight(&entry->header);
    if (cursor->open_weight + weight > GPUI_MAX_OPEN_EVENTS) {
        gpui_process_lose_chunk(cursor->selection.process, entry, 0,
                                "too many chunks overlap in time");
        return;
    }
    cursor->open_weight += weight;
    struct source source = {0};
    if (cursor->decoders) {
        source.shared = gpui_decoders_take(cursor->decoders, cursor->reader, entry);
    }
    source.chunk = source.shared ? gpui_open_decoded_chunk(&cursor->selection, entry, cursor->spare,
                                                           source.shared)
                                 : gpui_open_chunk(&cursor->selection, entry, cursor->spare);
    cursor->spare = NULL;
    source.head = gpui_open_chunk_next(source.chunk);
    if (!source.head) {
        retire(cursor, source);
        return;
    }
    source.start_ns = source.head->fields.span.start_ns;
    size_t at = cursor->heap.count;
    (void)GPUI_APPEND(cursor->heap);
    for (; at && is_earlier(&source, &cursor->heap.items[(at - 1) / 2]); at = (at - 1) / 2) {
        cursor->heap.items[at] = cursor->heap.items[(at - 1) / 2];
    }
    cursor->heap.items[at] = source;
}

static bool is_chunk_due(const struct gpui_cursor *cursor) {
    return !cursor->heap.count || cursor->waiting_from_ns <= cursor->heap.items[0].start_ns;
}

// Kept out of the path that nearly every event takes.
__attribute__((noinline)) static void admit_due(struct gpui_cursor *cursor) {
    for (; cursor->admitted < cursor->chunks.count; cursor->admitted++) {
        struct gpui_chunk_entry *entry = cursor->chunks.items[cursor->admitted];
        cursor->waiting_from_ns = entry->header.first_ns;
        if (!is_chunk_due(cursor)) {
            return;
        }
        admit(cursor, entry);
        const struct gpui_process *process = cursor->selection.process;
        uint64_t from_ns = gpui_process_shown_from_ns(process);
        gpui_progress_show("reading", process,
                           gpui_ratio((double)gpui_between(from_ns, entry->header.first_ns),
                                      (double)gpui_between(from_ns, process->end_ns)));
    }
    cursor->waiting_from_ns = UINT64_MAX;
}

static inline const struct gpui_event *earliest(struct gpui_cursor *cursor) {
    if (is_chunk_due(cursor)) {
        admit_due(cursor);
    }
    const struct source *heap = cursor->heap.items;
    size_t count = cursor->heap.count;
    cursor->others_from_ns =
        gpui_min(cursor->waiting_from_ns, gpui_min(count > 1 ? heap[1].start_ns : UINT64_MAX,
                                                   count > 2 ? heap[2].start_ns : UINT64_MAX));
    return count ? heap[0].head : NULL;
}

__attribute__((noinline)) static const struct gpui_event *
change_chunk(struct gpui_cursor *cursor, const struct gpui_event *head) {
    if (cursor->heap.count) {
        advance(cursor, head);
    }
    return earliest(cursor);
}

const struct gpui_event *gpui_cursor_next(struct gpui_cursor *cursor) {
    const struct gpui_event *head =
        cursor->heap.count ? gpui_open_chunk_next(cursor->heap.items[0].chunk) : NULL;
    return head && head->fields.span.start_ns < cursor->others_from_ns ? head
                                                                       : change_chunk(cursor, head);
}

void gpui_cursor_close(struct gpui_cursor *cursor) {
    for (size_t i = 0; i < cursor->heap.count; i++) {
        retire(cursor, cursor->heap.items[i]);
    }
    if (cursor->decoders) {
        gpui_decoders_leave(cursor->decoders, cursor->reader);
    }
    gpui_open_chunk_free(cursor->spare);
    free(cursor->heap.items);
    free((void *)cursor->chunks.items);
    free(cursor);
    gpui_progress_end();
}
