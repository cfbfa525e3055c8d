// Narrows a run to a window of time, which every cursor then honours, and to some of its processes.
#ifndef GPUI_TRACE_NARROWING_H
#define GPUI_TRACE_NARROWING_H

#include "tools/trace/process.h"

// All zeros narrows nothing.
struct gpui_narrowing {
    uint64_t from_ns;               // these two: after the start of the run's first process
    uint64_t to_ns;                 // 0: to the end
    GPUI_ARRAY(const char *) names; // pids, labels or ids; the texts are not owned
    bool several_runs; // each has a clock of its own, and begins when no process is left
};

// Gives each process its window, and hides those that are not named or lie outside it. They all
// stay in `run`, as neighbours. False, with a message, if the window or a name matches nothing.
bool gpui_narrow(const gpui_processes *run, const struct gpui_narrowing *narrowing);

// Shrinks the window of one process, on its host's clock. Its counts and its ends follow, and it is
// hidden if it did not run then. It comes before any analysis.
void gpui_process_narrow(struct gpui_process *process, struct gpui_window window);

static inline void gpui_narrowing_free(struct gpui_narrowing *narrowing) {
    free((void *)narrowing->names.items);
}

#endif
