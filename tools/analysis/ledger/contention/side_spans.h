// Finds, window by window, when the job's threads that take no part in its steps copied or held the
// driver, and when the steps could have waited for that.
#ifndef GPUI_ANALYSIS_LEDGER_CONTENTION_SIDE_SPANS_H
#define GPUI_ANALYSIS_LEDGER_CONTENTION_SIDE_SPANS_H

#include "tools/analysis/ledger/window.h"
#include "tools/analysis/scan/call_reader.h"

struct gpui_thread_span {
    struct gpui_interval when;
    struct gpui_host_process *thread;
    uint64_t correlation;
    uint64_t api;
    uint64_t stack;
    uint64_t stream;
    uint64_t device;
    bool uploads;
    double own_share; // of a step's call or copy: what it would take in any case
    double spare_ns;  // of a step's blocked call: the most that is still to be charged
};

// Those that reach into the open window, in order of their start.
struct gpui_thread_spans {
    GPUI_ARRAY(struct gpui_thread_span) list;
    size_t first; // that the segments have not passed
};

// One of those threads, or all of the steps'. All but the first field stand in for GPU times.
struct gpui_side_thread {
    struct gpui_host_process *process;
    struct gpui_backlog backlog;
    struct gpui_call copy; // the latest across the link that has a record
    uint64_t stream;       // the latest that it used
};

// All zeros is the start.
struct gpui_side_threads {
    bool is_started;
    GPUI_MAP(struct gpui_side_thread) threads; // by tid; as a rule there is none
    struct gpui_side_thread steps;
    double best_rate[GPUI_DIRECTIONS]; // with no GPU times: of those threads' copies so far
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
void gpui_side_threads_free(struct gpui_side_threads *side);

#endif
