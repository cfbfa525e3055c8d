// Reads the events of a chunk as the library wrote them. It is gpui_decode for the tool's inner
// loop: each event is decoded over the last of its kind, and other kinds are stepped over.
#ifndef GPUI_TRACE_PLAIN_CHUNK_H
#define GPUI_TRACE_PLAIN_CHUNK_H

#include "tools/trace/event.h"
#include "tools/trace/varints.h"

// The first two are to be set, and the rest starts as zeros.
struct gpui_plain_reader {
    const uint8_t *at;
    const uint8_t *end;
    uint32_t position;
    bool damaged;
    bool met_unknown; // a kind, a field or a tail that no event holds
    struct gpui_event latest[GPUI_EVENT_KINDS];
};

// The next event of the `kinds`; NULL at the end, or at a damaged record.
static inline const struct gpui_event *gpui_plain_next(struct gpui_plain_reader *reader,
                                                       unsigned kinds, bool start_only) {
    for (const uint8_t *at = reader->at; at < reader->end; reader->position++) {
        bool whole = true;
        unsigned kind = *at++;
        uint64_t size = *at < 0x80 ? *at++ : gpui_take_varint(&at, &whole);
        if (!whole || !size || at > reader->end || size > (size_t)(reader->end - at)) {
            reader->damaged = true;
            return NULL;
        }
        const uint8_t *next = at + size;
        if (!gpui_kind_in(kind, kinds)) {
            reader->met_unknown |= kind >= GPUI_EVENT_KINDS;
            at = next;
            continue;
        }
        struct gpui_event *event = &reader->latest[kind];
        uint64_t mask = gpui_take_varint(&at, &whole);
        gpui_take_changes(&at, &whole, start_only ? mask & 1 : mask, &event->fields);
        if (__builtin_expect(!whole || at != next || mask >> GPUI_MAX_FIELDS, 0) && !start_only) {
            reader->met_unknown = true;
            reader->damaged = !whole || at > next;
            if (reader->damaged) {
                return NULL;
            }
        }
        event->kind = (enum gpui_kind)kind;
        event->position = reader->position++;
        reader->at = next;
        return event;
    }
    return NULL;
}

#endif
