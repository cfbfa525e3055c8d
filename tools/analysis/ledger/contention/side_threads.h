// Measures what the job's steps lost to threads of its own that take no part in them: to one that
// copies, as for a checkpoint, and to one that holds the driver to allocate, free or pin.
#ifndef GPUI_ANALYSIS_LEDGER_CONTENTION_SIDE_THREADS_H
#define GPUI_ANALYSIS_LEDGER_CONTENTION_SIDE_THREADS_H

#include "tools/analysis/ledger/window.h"
#include "tools/analysis/scan/call_reader.h"

// Those that reach into the open window, in order of their start.
struct gpui_thread_spans {
    GPUI_ARRAY(struct gpui_thread_span) list;
    size_t first; // that the segments have not passed
};

// One of those threads, or all of the steps'. The last two fields stand in for GPU times.
struct gpui_side_thread {
    struct gpui_host_process *process;
    struct gpui_backlog backlog;
    struct gpui_call copy; // the latest across the link that has a record
};

// All zeros is the start.
struct gpui_side_threads {
    bool is_started;
    GPUI_MAP(struct gpui_side_thread) threads; // by tid; as a rule there is none
    struct gpui_side_thread steps;
    double upload_rate; // with no GPU times: of the latest of those threads' uploads
    struct gpui_call_reader reader;
    const struct gpui_event *next;
    struct gpui_thread_span *copy_calls; // by correlation
    struct gpui_thread_spans locking;    // these three: of those threads
    struct gpui_thread_spans downloads;
    struct gpui_thread_spans uploads;
    struct gpui_thread_spans blocked; // these four: of the steps
    struct gpui_thread_spans allocations;
    struct gpui_thread_spans copies;
    struct gpui_thread_spans queued; // uploads, from their call until they start
};

void gpui_side_threads_open_window(struct gpui_side_threads *side, struct gpui_open_window *window);

// Only if it has threads. Charges GPUI_THREAD_LINK and GPUI_THREAD_DRIVER for the part of the
// segment that lies in the window.
void gpui_side_threads_add(struct gpui_side_threads *side, struct gpui_open_window *window,
                           const struct gpui_segment *segment, struct gpui_interval inside);

void gpui_side_threads_free(struct gpui_side_threads *side);

#endif
