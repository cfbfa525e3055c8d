// The reading of packed chunks; packing.c writes them.
#include "tools/trace/packed_chunk.h"

void gpui_patterns_start(struct gpui_patterns *patterns) {
    *patterns = (struct gpui_patterns){.all = patterns->all};
    patterns->all.count = 0;
    (void)GPUI_APPEND(patterns->all);
}

uint32_t gpui_patterns_add(struct gpui_patterns *patterns, enum gpui_kind kind) {
    struct gpui_pattern *pattern = GPUI_PUSH(patterns->all);
    memcpy(pattern, &patterns->all.items[patterns->latest_of_kind[kind]], sizeof *pattern);
    pattern->event.kind = kind;
    pattern->successor = 0;
    return (uint32_t)patterns->all.count - 1;
}

void gpui_packed_start(struct gpui_packed_reader *reader, struct gpui_bytes packed, size_t count) {
    bool fits = count * GPUI_COLUMNS_PACKED <= packed.size;
    *reader = (struct gpui_packed_reader){.columns = packed.data,
                                          .extras = packed.data +
                                                    (fits ? count * GPUI_COLUMNS_PACKED : 0),
                                          .end = packed.data + packed.size,
                                          .count = fits ? (uint32_t)count : 0,
                                          .damaged = !fits,
                                          .patterns = reader->patterns};
    gpui_patterns_start(&reader->patterns);
}

bool gpui_packed_is_in_order(const struct gpui_packed_reader *reader) {
    const uint8_t *surprises = reader->columns + (size_t)GPUI_SURPRISES * reader->count;
    unsigned all = 0;
    for (size_t i = 0; i < reader->count; i++) {
        all |= surprises[i];
    }
    return !(all & GPUI_OUT_OF_ORDER);
}

// 0 if there is no such pattern.
static uint32_t take_pattern(struct gpui_patterns *patterns, unsigned surprises, const uint8_t **at,
                             bool *whole) {
    uint64_t value = gpui_take_regular_varint(at, whole);
    if (!(surprises & GPUI_NEW_PATTERN)) {
        return value < patterns->all.count ? (uint32_t)value : 0;
    }
    if (value >= GPUI_EVENT_KINDS) {
        return 0;
    }
    uint32_t number = gpui_patterns_add(patterns, (enum gpui_kind)value);
    uint64_t mask = gpui_take_regular_varint(at, whole) << GPUI_FIRST_PATTERN_FIELD;
    gpui_take_changes(at, whole, mask, &patterns->all.items[number].event.fields);
    gpui_take_later_changes(at, whole, mask);
    return number;
}

static inline uint64_t take_time(const uint8_t *low, const uint8_t *high, const uint8_t **at,
                                 bool *whole) {
    uint64_t value = *low | (uint64_t)*high << 8;
    return gpui_unzigzag(value == GPUI_TIME_IN_EXTRAS ? gpui_take_varint(at, whole) : value);
}

const struct gpui_event *gpui_packed_next(struct gpui_packed_reader *reader, unsigned kinds) {
    struct gpui_patterns *patterns = &reader->patterns;
    for (size_t count = reader->count; reader->position < count;) {
        const uint8_t *row = reader->columns + reader->position;
        const uint8_t *at = reader->extras;
        bool whole = true;
        unsigned surprises = row[GPUI_SURPRISES * count];
        uint32_t number = surprises & (GPUI_NEW_PATTERN | GPUI_OTHER_PATTERN)
                              ? take_pattern(patterns, surprises, &at, &whole)
                              : patterns->all.items[patterns->latest].successor;
        const struct gpui_pattern *pattern = &patterns->all.items[number];
        uint64_t correlation = gpui_likely_correlation(patterns, number);
        if (surprises & GPUI_OTHER_CORRELATION) {
            correlation += gpui_unzigzag(gpui_take_varint(&at, &whole));
        }
        struct gpui_span span = {patterns->end_ns + pattern->gap_ns,
                                 pattern->event.fields.span.duration_ns};
        span.start_ns +=
            take_time(row + GPUI_GAP_LOW * count, row + GPUI_GAP_HIGH * count, &at, &whole);
        span.duration_ns += take_time(row + GPUI_DURATION_LOW * count,
                                      row + GPUI_DURATION_HIGH * count, &at, &whole);
        whole &= span.start_ns >= patterns->start_ns || (surprises & GPUI_OUT_OF_ORDER);
        if (!number || !whole || at > reader->end) {
            reader->damaged = true;
            return NULL;
        }
        reader->extras = at;
        struct gpui_event *event = gpui_use_pattern(patterns, number, span, correlation);
        event->position = reader->position++;
        if (kinds >> event->kind & 1) {
            return event;
        }
    }
    return NULL;
}
