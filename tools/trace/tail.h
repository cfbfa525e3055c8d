// Reads the recent end of one growing trace, again and again, at a cost that follows what is new.
#ifndef GPUI_TRACE_TAIL_H
#define GPUI_TRACE_TAIL_H

#include "tools/trace/process.h"

// What is kept of a trace from one reading to the next. All zeros is a trace not yet read.
struct gpui_tail {
    GPUI_ARRAY(uint64_t) past_ns; // for each chunk that is full and too old, its end; else 0
    uint64_t warned_at[GPUI_MAX_WARNINGS];
    unsigned warnings;
};

// Gives a new process its names, and the chunks that reach `from_ns`, which must never go back.
void gpui_tail_read(struct gpui_tail *tail, struct gpui_process *process, int descriptor,
                    uint64_t from_ns);

// Once the process has been analysed, so that its damage is not warned of at each reading.
void gpui_tail_keep_warnings(struct gpui_tail *tail, const struct gpui_process *process);

static inline void gpui_tail_free(struct gpui_tail *tail) {
    free(tail->past_ns.items);
}

#endif
