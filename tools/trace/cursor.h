// Streams a process's events in order of their start. Only the chunks that overlap the present
// moment are in memory, so its size follows the number of threads, not the length of the trace.
#ifndef GPUI_TRACE_CURSOR_H
#define GPUI_TRACE_CURSOR_H

#include "tools/trace/event.h"
#include "tools/trace/process.h"

struct gpui_cursor;
struct gpui_decoders;

// Over the kinds in `mask` in the process's window, leaving out events that end before `from_ns`.
struct gpui_cursor *gpui_cursor_open(struct gpui_process *process, unsigned mask, uint64_t from_ns);

// Over the events of one chunk.
struct gpui_cursor *gpui_cursor_open_chunk(struct gpui_process *process,
                                           struct gpui_chunk_entry *entry);

// Before the first event: leaves out, as they are decoded, those for which `keep` is false.
void gpui_cursor_keep_only(struct gpui_cursor *cursor,
                           bool (*keep)(const struct gpui_process *, const struct gpui_record *));

// Before the first event: also gives what its chunks hold from before the process's window.
void gpui_cursor_look_back(struct gpui_cursor *cursor);

// Before the first event: a kernel's name, its size and its stack may be wrong in events of this
// kind, which is GPUI_CALL_LAUNCH or GPUI_WORK_KERNEL. Those are most of the work of decoding.
void gpui_cursor_skip_kernel_details(struct gpui_cursor *cursor, enum gpui_kind kind);

// Before the first event of a cursor over the whole window: takes its events from `decoders`, which
// have its kinds among theirs, or are NULL. No thread may have two such cursors open at once.
void gpui_cursor_use_decoders(struct gpui_cursor *cursor, struct gpui_decoders *decoders);

// NULL at the end. The event holds until the next call.
const struct gpui_event *gpui_cursor_next(struct gpui_cursor *cursor);

void gpui_cursor_close(struct gpui_cursor *cursor);

#endif
