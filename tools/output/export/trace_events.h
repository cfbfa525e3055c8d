// Trace Event JSON, one event a line, with the categories and arguments that PyTorch's profiler
// writes, since readers know those.
#ifndef GPUI_EXPORT_TRACE_EVENTS_H
#define GPUI_EXPORT_TRACE_EVENTS_H

#include <stdio.h>

#include "tools/output/export/tracks.h"
#include "tools/output/export/walk.h"

// A document, whose list of events the caller opens and closes.
struct gpui_trace_events {
    FILE *out;
    bool uses_runtime_names; // for calls, with the driver's among their arguments
    bool has_events;
    uint64_t spare_ids; // given to tracks and processes that have no number of their own
    uint64_t flows;
};

// The events of one process, shown under `pid`. False if writing fails. `on_readings` may be NULL.
bool gpui_write_slices(struct gpui_trace_events *document, const gpui_processes *run,
                       struct gpui_process *process, uint64_t pid,
                       void (*on_readings)(void *, const struct gpui_readings *), void *state);

// Writes an event up to its name. The caller adds any further members, and the closing brace.
void gpui_begin_event(struct gpui_trace_events *document, char phase, uint64_t pid, uint64_t tid,
                      uint64_t time_ns, const char *name);

// `what` is "process_name" or "thread_name".
void gpui_write_name(struct gpui_trace_events *document, const char *what, uint64_t pid,
                     uint64_t tid, const char *name);

#endif
