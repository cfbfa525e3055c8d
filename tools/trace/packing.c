// The writing of packed chunks.
#include "tools/trace/packed_chunk.h"
#include "tools/trace/plain_chunk.h"
#include "tools/trace/word_index.h"

enum {
    PATTERN_FIELDS = GPUI_MAX_FIELDS - GPUI_FIRST_PATTERN_FIELD,
    // A kind and a mask, all fields, and the three that are no part of a pattern.
    MAX_EXTRA_BYTES = (2 + GPUI_MAX_FIELDS) * GPUI_MAX_VARINT_BYTES,
};

struct packer {
    struct gpui_patterns patterns;
    struct gpui_word_index index; // of the patterns, from the first on
    uint8_t *extras;
};

static void put_extra(struct packer *packer, uint64_t value) {
    packer->extras += gpui_varint_put(packer->extras, value);
}

static void put_pattern(struct packer *packer, const struct gpui_event *event) {
    uint32_t number = gpui_patterns_add(&packer->patterns, event->kind);
    uint64_t *known = packer->patterns.all.items[number].event.fields.words;
    const uint64_t *words = event->fields.words;
    uint64_t mask = 0;
    for (unsigned i = GPUI_FIRST_PATTERN_FIELD; i < GPUI_MAX_FIELDS; i++) {
        mask |= (uint64_t)(words[i] != known[i]) << i;
    }
    put_extra(packer, event->kind);
    put_extra(packer, mask >> GPUI_FIRST_PATTERN_FIELD);
    for (; mask; mask &= mask - 1) {
        int i = __builtin_ctzll(mask);
        put_extra(packer, gpui_zigzag(words[i] - known[i]));
        known[i] = words[i];
    }
}

static inline bool fits(const struct gpui_event *event, const struct gpui_pattern *pattern) {
    return event->kind == pattern->event.kind &&
           !memcmp(event->fields.words + GPUI_FIRST_PATTERN_FIELD,
                   pattern->event.fields.words + GPUI_FIRST_PATTERN_FIELD,
                   PATTERN_FIELDS * sizeof(uint64_t));
}

// Quick rather than good: a collision costs only another try.
static uint64_t hash_of(const struct gpui_event *event) {
    uint64_t hash = 0;
    for (unsigned i = GPUI_FIRST_PATTERN_FIELD; i < GPUI_MAX_FIELDS; i++) {
        hash = (hash << 11 | hash >> 53) + event->fields.words[i] * UINT64_C(0x9e3779b97f4a7c15);
    }
    return hash;
}

static uint32_t find_pattern(struct packer *packer, const struct gpui_event *event,
                             uint8_t *surprises) {
    const struct gpui_patterns *patterns = &packer->patterns;
    uint32_t number = patterns->all.items[patterns->latest].successor;
    *surprises = 0;
    if (number && fits(event, &patterns->all.items[number])) {
        return number;
    }
    uint64_t hash = hash_of(event);
    uint64_t tries = 0;
    do {
        number = (uint32_t)gpui_word_number(&packer->index, hash, event->kind, tries++) + 1;
    } while (number < patterns->all.count && !fits(event, &patterns->all.items[number]));
    if (number < patterns->all.count) {
        *surprises = GPUI_OTHER_PATTERN;
        put_extra(packer, number);
    } else {
        *surprises = GPUI_NEW_PATTERN;
        put_pattern(packer, event);
    }
    return number;
}

static void put_time(struct packer *packer, uint64_t change, uint8_t *low, uint8_t *high) {
    uint64_t value = gpui_zigzag(change);
    if (value >= GPUI_TIME_IN_EXTRAS) {
        put_extra(packer, value);
        value = GPUI_TIME_IN_EXTRAS;
    }
    *low = (uint8_t)value;
    *high = (uint8_t)(value >> 8);
}

static void put_event(struct packer *packer, const struct gpui_event *event, uint8_t *row,
                      size_t count) {
    struct gpui_patterns *patterns = &packer->patterns;
    uint32_t number = find_pattern(packer, event, row + GPUI_SURPRISES * count);
    uint64_t correlation = event->fields.words[2];
    uint64_t likely = gpui_likely_correlation(patterns, number);
    if (correlation != likely) {
        row[GPUI_SURPRISES * count] |= GPUI_OTHER_CORRELATION;
        put_extra(packer, gpui_zigzag(correlation - likely));
    }
    const struct gpui_pattern *pattern = &patterns->all.items[number];
    struct gpui_span span = event->fields.span;
    row[GPUI_SURPRISES * count] |= span.start_ns < patterns->start_ns ? GPUI_OUT_OF_ORDER : 0;
    put_time(packer, span.start_ns - patterns->end_ns - pattern->gap_ns, row + GPUI_GAP_LOW * count,
             row + GPUI_GAP_HIGH * count);
    put_time(packer, span.duration_ns - pattern->event.fields.span.duration_ns,
             row + GPUI_DURATION_LOW * count, row + GPUI_DURATION_HIGH * count);
    gpui_use_pattern(patterns, number, span, correlation);
}

size_t gpui_pack_chunk(struct gpui_bytes records, size_t count, uint8_t *packed) {
    const uint8_t *limit = packed + GPUI_CHUNK_PAYLOAD_BYTES - MAX_EXTRA_BYTES;
    if (count * GPUI_COLUMNS_PACKED > GPUI_CHUNK_PAYLOAD_BYTES) {
        return 0;
    }
    struct packer packer = {.extras = packed + count * GPUI_COLUMNS_PACKED};
    gpui_patterns_start(&packer.patterns);
    struct gpui_plain_reader reader;
    gpui_plain_start(&reader, records);
    size_t done = 0;
    for (const struct gpui_event *event;
         done < count && packer.extras <= limit && (event = gpui_plain_next(&reader, ~0U, NULL));
         done++) {
        put_event(&packer, event, packed + done, count);
    }
    free(packer.patterns.all.items);
    gpui_word_index_free(&packer.index);
    bool has_all = done == count && reader.at == reader.end && !reader.met_unknown;
    return has_all ? (size_t)(packer.extras - packed) : 0;
}
