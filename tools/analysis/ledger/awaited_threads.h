// Tells which of a job's own threads its steps wait for, where no lock names one: at a queue, an
// event or a future. Python's frames tell the kind of wait, and the samples who goes with it.
#ifndef GPUI_ANALYSIS_LEDGER_AWAITED_THREADS_H
#define GPUI_ANALYSIS_LEDGER_AWAITED_THREADS_H

#include "tools/analysis/ledger/python_roles.h"

// Whether the job's sleep is for a helper.
enum gpui_tie {
    GPUI_AWAITED, // or nothing speaks against it
    GPUI_DOUBTFUL,
    GPUI_BYSTANDER,
};

// Those that can account for the job's waits.
struct gpui_explainers {
    unsigned workers; // that run at all, since several share the work
    unsigned tied;
    unsigned untied;
};

// All zeros is the start.
struct gpui_awaited_threads {
    GPUI_MAP(struct gpui_helper_history) helpers; // by tid
    GPUI_MAP(struct gpui_python_role) roles;      // by stack
    GPUI_ARRAY(const struct gpui_sample *) in_order;
    double looks[GPUI_PYTHON_WAITS]; // at the threads that submit
    double recent_looks[GPUI_PYTHON_WAITS];
    enum gpui_python_wait pending; // a look whose sweep is not yet read to its end
    uint64_t pending_ns;           // 0: there is none
    uint64_t since_ns;
    uint64_t now_ns;
    enum gpui_python_wait usual;       // lately
    struct gpui_explainers explainers; // of that
    double step_ns;                    // set by the caller; 0: not known
};

// First, for each window.
void gpui_awaited_threads_read(struct gpui_awaited_threads *awaited,
                               const struct gpui_profile *profile,
                               const struct gpui_window_samples *samples);

enum gpui_tie gpui_tie_of(const struct gpui_awaited_threads *awaited, uint64_t tid);

// For a look at a submitter: if it waits on an event or a condition variable, and for a thread that
// saves or logs, that thread's latest sample at work. Else NULL.
const struct gpui_thread_sample *gpui_find_awaited_writer(struct gpui_awaited_threads *awaited,
                                                          const struct gpui_profile *profile,
                                                          const struct gpui_sample *look);

void gpui_awaited_threads_free(struct gpui_awaited_threads *awaited);

#endif
