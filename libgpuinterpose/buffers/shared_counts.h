// The part of the shared memory by which the recorder runs the level auto: what the job's threads
// count, and the window that they are told to open or close.
#ifndef GPUI_BUFFERS_SHARED_COUNTS_H
#define GPUI_BUFFERS_SHARED_COUNTS_H

#include "common/format/records.h"

enum {
    GPUI_MAX_COUNTERS = 32768,
    // A thread takes this many at once, so that no two threads write to one cache line.
    GPUI_COUNTERS_PER_BLOCK = 8,
};

// Of one thread, for the calls of one API and kernel that had no record. The sums only grow.
struct gpui_counter {
    uint64_t count;
    uint64_t total_ns;
    uint64_t bytes;
    struct gpui_counter_key {
        uint32_t name;
        uint32_t api : 24; // these three as in gpui_count
        uint32_t kind : 7;
        uint32_t captured : 1;
    } key;
};

enum gpui_totals_part {
    GPUI_IN_WINDOWS, // and all calls at the other levels
    GPUI_BETWEEN_WINDOWS,
    GPUI_TOTALS_PARTS,
};

// Of one thread. They only grow.
struct gpui_call_totals {
    uint64_t calls;   // all but polls
    uint64_t busy_ns; // all its time but the pauses that follow waits
    uint64_t own_ns;
    uint64_t waits;
    uint64_t submissions; // these two: of the timed calls
    uint64_t graphs;
    uint64_t launches; // these two: of a fair sample of the kernel launches that did not stall
    uint64_t launch_ns;
};

// An order is a window's number times GPUI_ORDER_STEPS, plus one of these.
enum gpui_order_step {
    GPUI_OPEN_AT_WAIT,
    GPUI_OPEN_NOW,
    GPUI_CLOSE_AT_WAIT,
    GPUI_CLOSE_NOW,
    GPUI_ORDER_STEPS,
};

// The recorder clears this, and the job fills it in as the window goes on.
struct gpui_window_progress {
    uint64_t opened_ns;
    uint64_t closed_ns;
    uint64_t stopped_ns; // later only if CUPTI had to be finalised
    uint64_t switch_ns;  // for which that kept the GPU idle
    uint64_t time_source;
    uint64_t flags; // enum gpui_coverage_flag
};

struct gpui_shared_window {
    uint64_t order;
    uint64_t cupti_records; // of work; those beyond the calls' are of graphs' nodes
    struct gpui_window_progress progress;
};

#endif
