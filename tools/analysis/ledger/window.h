// The window of about 100 ms that is being measured, and the measurements that fill it.
#ifndef GPUI_ANALYSIS_LEDGER_WINDOW_H
#define GPUI_ANALYSIS_LEDGER_WINDOW_H

#include "tools/analysis/ledger/contention/untraced_clients.h"
#include "tools/analysis/ledger/job_threads.h"
#include "tools/analysis/scan/callers.h"
#include "tools/analysis/scan/timeline.h"

// What the submitting threads did.
struct gpui_submitters {
    double on_core_ns;
    double runnable_ns;
    double costly_runnable_ns; // of that, what held the step up
    double waits_ns[GPUI_WAITS];
    double lock_ns;           // apart from those
    double gil_ns;            // of the wait for a partner
    double others_on_core_ns; // the job's other threads, on those cores
    cpu_set_t cores;          // where they waited
    const char *affinity;
    double slept_ns;             // outside calls, whether or not the GPU had work
    double slept_for_partner_ns; // of that, not by the clock, for a request or for data
};

struct gpui_open_window {
    struct gpui_rows *rows;   // gets what does not add up over time
    double costly_lock_share; // of the submitters' waits for locks: while the GPU had nothing
    double foreign_share; // of their other waits for a partner: for one that is no loader of theirs
    struct gpui_sums sums;
    struct gpui_uses uses;
    struct gpui_window_samples samples;
    struct gpui_job_threads threads;
    struct gpui_submitters submitters;
    gpui_untraced_clients untraced;
    gpui_site_times sites;
    struct gpui_callers callers; // of the whole run
};

static inline void gpui_book_site(struct gpui_open_window *window, struct gpui_site site,
                                  double time_ns) {
    struct gpui_rows *rows = window->rows;
    if (time_ns > 0) {
        gpui_add_site_time(&window->sites,
                           gpui_site_number(&rows->sites, rows->profile->process, site), time_ns);
    }
}

// Each is in the file that it is named after.
void gpui_measure_activity(struct gpui_open_window *window);
void gpui_measure_cores(struct gpui_open_window *window);
void gpui_measure_storage(struct gpui_open_window *window);
// Last, in own_cost.c: shortens it by what the windows of the level auto cost.
void gpui_take_out_windows(struct gpui_open_window *window);
// What recording cost for each launch or copy, in a run with no windows; else 0.
double gpui_whole_cost_ns(const struct gpui_profile *profile);

// Of each graph in such a run, which could only assume it. `other` has measured its own.
double gpui_whole_graph_cost_ns(const struct gpui_profile *profile,
                                const struct gpui_profile *other);

// For summed rows: on cores that all were crowded, clears those that held little beside another.
void gpui_settle_cores(struct gpui_uses *uses, enum gpui_resource resource);

// For summed rows: turns what is charged as GPUI_DISK from bytes into time.
void gpui_settle_storage(struct gpui_storage_sums *sums, struct gpui_uses *uses,
                         const struct gpui_process_table *process_table);

#endif
