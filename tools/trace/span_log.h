// A list of stretches of time, written once and read in order. A long one goes to a temporary file,
// so that memory does not grow with the trace.
#ifndef GPUI_TRACE_SPAN_LOG_H
#define GPUI_TRACE_SPAN_LOG_H

#include <sys/types.h>

#include "tools/trace/support.h"

enum {
    GPUI_SPANS_PER_BLOCK = 1024, // whole pages, which a file system takes far faster
    GPUI_SPANS_PER_READ = 256,   // a job has a reader for each of its neighbours
};

struct gpui_logged_span {
    uint64_t start_ns;
    uint64_t end_ns;
    uint64_t detail;
};

// All zeros is an empty one.
struct gpui_span_log {
    GPUI_ARRAY(off_t) blocks;
    GPUI_ARRAY(struct gpui_logged_span) latest;
};

// The part of gpui_span_log_add for a full block.
void gpui_span_log_write_block(struct gpui_span_log *log);

// In order of their start.
static inline void gpui_span_log_add(struct gpui_span_log *log, struct gpui_logged_span span) {
    *GPUI_PUSH(log->latest) = span;
    if (log->latest.count == GPUI_SPANS_PER_BLOCK) {
        gpui_span_log_write_block(log);
    }
}

void gpui_span_log_free(struct gpui_span_log *log);

struct gpui_span_reader {
    const struct gpui_span_log *log; // may be NULL; the rest starts as zeros
    size_t next;
    size_t read_until; // the number of the first that is not in `part`
    struct gpui_logged_span part[GPUI_SPANS_PER_READ];
};

// The part of gpui_span_peek for the first of a part.
const struct gpui_logged_span *gpui_span_fetch(struct gpui_span_reader *reader);

// The one numbered `next`, which the caller counts up by one; NULL at the end.
static inline const struct gpui_logged_span *gpui_span_peek(struct gpui_span_reader *reader) {
    return reader->next < reader->read_until ? &reader->part[reader->next % GPUI_SPANS_PER_READ]
                                             : gpui_span_fetch(reader);
}

// The one that starts just then, or NULL. Starts are asked for in order.
const struct gpui_logged_span *gpui_span_at(struct gpui_span_reader *reader, uint64_t start_ns);

#endif
