// Measures, window by window, who ran on the cores that a process's threads were waiting for.
#ifndef GPUI_ANALYSIS_CORE_RIVALRY_H
#define GPUI_ANALYSIS_CORE_RIVALRY_H

#include <sched.h>

#include "tools/analysis/thread_usage.h"

struct gpui_core_rival {
    struct gpui_process *process;
    struct gpui_thread_usage usage;
    double held_ns;
};

// The held and vacated times are weighted by how much of each window's waiting cost anything.
struct gpui_core_rivalry {
    GPUI_ARRAY(struct gpui_core_rival) rivals;
    double own_held_ns; // by the process's other threads
    double vacated_ns;  // what someone must have held, whether traced or not
    double runnable_ns; // all the submitting threads' waiting, unweighted
    uint64_t affinity;  // the text of the cores that they were allowed
};

// What the submitting threads did in one window.
struct gpui_submitters {
    double on_core_ns;
    double runnable_ns;
    double others_on_core_ns; // the process's other threads, on those cores
    cpu_set_t cores;          // where they waited
    uint64_t affinity;
};

struct gpui_core_rivalry gpui_core_rivalry_start(const gpui_processes *neighbours,
                                                 uint64_t from_ns);

// `costly_ns` is the part of their waiting that held the step up.
void gpui_core_rivalry_add(struct gpui_core_rivalry *rivalry, uint64_t start_ns, uint64_t end_ns,
                           const struct gpui_submitters *submitters, double costly_ns);

// Closes the rivals' traces; the figures stay.
void gpui_core_rivalry_finish(struct gpui_core_rivalry *rivalry);

#endif
