// Reads the events of a chunk as the library wrote them. It is gpui_decode for the tool's inner
// loop: each event is decoded over the last of its kind, and other kinds are stepped over.
#ifndef GPUI_TRACE_PLAIN_CHUNK_H
#define GPUI_TRACE_PLAIN_CHUNK_H

#include "common/system/hot.h"
#include "tools/trace/event.h"
#include "tools/trace/varints.h"

struct gpui_plain_reader {
    const uint8_t *at;
    const uint8_t *end;
    uint32_t position;
    bool is_whole;    // so far
    bool met_unknown; // a kind, a field or a tail that no event holds
    struct gpui_event latest[GPUI_EVENT_KINDS];
};

// `records` have GPUI_OVERREAD_BYTES behind them.
static inline void gpui_plain_start(struct gpui_plain_reader *reader, struct gpui_bytes records) {
    *reader = (struct gpui_plain_reader){
        .at = records.data, .end = records.data + records.size, .is_whole = true};
}

// For a record that has more than the known fields, or is damaged. Returns whether it is whole.
__attribute__((cold)) static inline bool gpui_plain_finish_odd(struct gpui_plain_reader *reader,
                                                               const uint8_t *at, uint64_t mask) {
    gpui_take_later_changes(&at, &reader->is_whole, mask);
    reader->met_unknown = true;
    reader->is_whole &= at <= reader->at;
    reader->position -= !reader->is_whole;
    return reader->is_whole;
}

// The next event of the `kinds`; NULL at the end, or at a damaged record. `skipped` is NULL, or has
// for each kind the fields that may be left undecoded, of those behind the first three.
__attribute__((always_inline)) static inline const struct gpui_event *
gpui_plain_next(struct gpui_plain_reader *reader, unsigned kinds, const uint32_t *skipped) {
    bool *whole = &reader->is_whole;
    const uint8_t *at = reader->at;
    unsigned kind = 0;
    for (uint64_t size = 0;; at += size, reader->position++) {
        if (at >= reader->end) {
            reader->at = at;
            return NULL;
        }
        kind = *at++;
        size = gpui_take_regular_varint(&at, whole); // 0 if it never ends
        if (at > reader->end || size - 1 >= (size_t)(reader->end - at)) {
            *whole = false;
            return NULL;
        }
        if (GPUI_LIKELY(gpui_kind_in(kind, kinds))) {
            reader->at = at + size;
            break;
        }
        reader->met_unknown |= kind >= GPUI_EVENT_KINDS;
    }
    struct gpui_event *event = &reader->latest[kind];
    __asm__("" : "+r"(event)); // or gcc works its address out anew for each field
    event->kind = (enum gpui_kind)kind;
    event->position = reader->position++;
    uint64_t mask = gpui_take_regular_varint(&at, whole);
    bool skips = skipped && (mask & ~(uint64_t)skipped[kind]) < 1 << 3;
    gpui_take_changes(&at, whole, skips ? mask % (1 << 3) : mask, &event->fields);
    bool is_plain =
        *whole && (skips ? at <= reader->at : at == reader->at && mask <= GPUI_KNOWN_FIELDS);
    return GPUI_LIKELY(is_plain) || gpui_plain_finish_odd(reader, at, mask) ? event : NULL;
}

// Whether no event starts before the one in front of it. Damage may give either answer.
static inline bool gpui_plain_is_in_order(struct gpui_bytes records) {
    uint64_t starts_ns[GPUI_EVENT_KINDS] = {0};
    uint64_t latest_ns = 0;
    bool whole = true;
    for (uint64_t next = 0; next < records.size;) {
        const uint8_t *at = records.data + next;
        unsigned kind = *at++;
        next = (uint32_t)gpui_take_regular_varint(&at, &whole);
        next += (uint64_t)(at - records.data);
        if (kind < GPUI_EVENT_KINDS) {
            if (gpui_take_regular_varint(&at, &whole) & 1) {
                starts_ns[kind] += gpui_unzigzag(gpui_take_varint(&at, &whole));
            }
            if (starts_ns[kind] < latest_ns) {
                return false;
            }
            latest_ns = starts_ns[kind];
        }
    }
    return true;
}

#endif
