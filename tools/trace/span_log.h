// A list of stretches of time, written once and read in order. A long one goes to a temporary file,
// so that memory does not grow with the trace.
#ifndef GPUI_TRACE_SPAN_LOG_H
#define GPUI_TRACE_SPAN_LOG_H

#include <sys/types.h>

#include "tools/trace/support.h"

enum {
    GPUI_LOG_BLOCK_WORDS = 1024, // whole pages, which a file system takes far faster
    // A short span that is much like the one before takes one word, with its top bit set. From the
    // lowest bit, it has the change of its detail, its length and the change of its start. Any
    // other span takes three.
    GPUI_DETAIL_BITS = 28,
    GPUI_LENGTH_BITS = 16,
    GPUI_START_BITS = 63 - GPUI_DETAIL_BITS - GPUI_LENGTH_BITS,
    GPUI_DETAIL_BIAS = 1 << (GPUI_DETAIL_BITS - 1),
};

#define GPUI_SHORT_SPAN (UINT64_C(1) << 63)

struct gpui_logged_span {
    uint64_t start_ns; // below GPUI_SHORT_SPAN, as all times are
    uint64_t end_ns;
    uint64_t detail;
};

// All zeros is an empty one.
struct gpui_span_log {
    GPUI_ARRAY(off_t) blocks;
    GPUI_ARRAY(uint64_t) words; // behind those
    uint64_t last_start_ns;
    uint64_t last_detail;
};

// The part of gpui_span_log_add for a full block.
void gpui_span_log_write_block(struct gpui_span_log *log);

static inline void gpui_span_log_add_word(struct gpui_span_log *log, uint64_t word) {
    *GPUI_PUSH(log->words) = word;
    if (log->words.count == GPUI_LOG_BLOCK_WORDS) {
        gpui_span_log_write_block(log);
    }
}

// The part of gpui_span_log_add for one that is not short.
void gpui_span_log_add_whole(struct gpui_span_log *log, uint64_t start_ns, uint64_t end_ns,
                             uint64_t detail);

// In order of their start.
static inline void gpui_span_log_add(struct gpui_span_log *log, struct gpui_logged_span span) {
    uint64_t later_ns = span.start_ns - log->last_start_ns;
    uint64_t length_ns = span.end_ns - span.start_ns;
    uint64_t change = span.detail - log->last_detail + GPUI_DETAIL_BIAS;
    log->last_start_ns = span.start_ns;
    log->last_detail = span.detail;
    if (later_ns >> GPUI_START_BITS | length_ns >> GPUI_LENGTH_BITS | change >> GPUI_DETAIL_BITS) {
        gpui_span_log_add_whole(log, span.start_ns, span.end_ns, span.detail);
    } else {
        gpui_span_log_add_word(
            log, GPUI_SHORT_SPAN | (later_ns << GPUI_LENGTH_BITS | length_ns) << GPUI_DETAIL_BITS |
                     change);
    }
}

void gpui_span_log_free(struct gpui_span_log *log);

struct gpui_span_reader {
    const struct gpui_span_log *log; // may be NULL; the rest starts as zeros
    size_t next;
    size_t decoded;
    struct gpui_logged_span latest; // of those
    size_t words_read;              // of the log's
    size_t at;                      // these two: in `words`
    size_t end;
    uint64_t words[GPUI_LOG_BLOCK_WORDS];
};

// These two are the parts of gpui_span_peek. The first is for any span, and false at the end.
bool gpui_span_decode(struct gpui_span_reader *reader);

static inline void gpui_span_decode_short(struct gpui_logged_span *span, uint64_t word) {
    span->start_ns += (word - GPUI_SHORT_SPAN) >> (GPUI_DETAIL_BITS + GPUI_LENGTH_BITS);
    span->end_ns = span->start_ns + (word >> GPUI_DETAIL_BITS) % (1 << GPUI_LENGTH_BITS);
    span->detail += word % (1 << GPUI_DETAIL_BITS) - GPUI_DETAIL_BIAS;
}

// The one numbered `next`, which the caller counts up by one; NULL at the end. It holds until the
// caller asks for another.
static inline const struct gpui_logged_span *gpui_span_peek(struct gpui_span_reader *reader) {
    if (reader->next < reader->decoded) {
        return &reader->latest;
    }
    if (reader->at < reader->end && reader->words[reader->at] >= GPUI_SHORT_SPAN) {
        gpui_span_decode_short(&reader->latest, reader->words[reader->at++]);
    } else if (!gpui_span_decode(reader)) {
        return NULL;
    }
    reader->decoded++;
    return &reader->latest;
}

// The one that starts just then, or NULL. Starts are asked for in order.
const struct gpui_logged_span *gpui_span_at(struct gpui_span_reader *reader, uint64_t start_ns);

#endif
