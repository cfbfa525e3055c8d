// At the level auto: when a process was recorded in detail, and what that cost it.
#ifndef GPUI_ANALYSIS_SCAN_COVERAGE_H
#define GPUI_ANALYSIS_SCAN_COVERAGE_H

#include "tools/analysis/scan/calls.h"
#include "tools/analysis/scan/interval.h"

// A window, or a part of one; or the switching before or after it.
struct gpui_detailed_time {
    struct gpui_interval when;
    double cost_ns; // of each call; of a switching, of all of it
    bool is_switching;
    bool is_first; // of its window
    enum gpui_time_source source;
};

// All zeros for a process that is recorded whole.
struct gpui_windows_seen {
    GPUI_ARRAY(struct gpui_detailed_time) parts; // in order
    size_t windows;
    double detailed_ns;
    double counting_cost_ns; // to its threads, between windows
    double graph_cost_ns;    // to the GPU, of each graph in the opening
    bool cost_is_assumed;    // no launch was timed outside a window
    // The calls in its summaries, by their kind.
    uint64_t summarised[GPUI_CALL_KINDS];
    // Running totals of the time by which windows held the job up. They rise evenly in between.
    GPUI_ARRAY(struct gpui_cost_total {
        uint64_t time_ns;
        double total_ns;
    })
    costs;
};

// Whether some calls of its window have no records. It is then judged by its calls alone, so that
// all its rows are alike.
static inline bool gpui_has_summaries(const struct gpui_process *process) {
    return process->counts[GPUI_SUMMARY] != 0;
}

// From then on its GPU times have gaps, or there are none.
static inline uint64_t gpui_timed_until_ns(const struct gpui_process *process) {
    return gpui_has_summaries(process)
               ? gpui_min(process->work_end_ns, process->header.counted_from_ns)
               : process->work_end_ns;
}

// The part of a count that lies in the process's window, by time.
uint64_t gpui_count_within(const struct gpui_process *process, struct gpui_span span,
                           uint64_t count);

// All but `costs`.
struct gpui_windows_seen gpui_read_coverage(struct gpui_process *process);
void gpui_windows_seen_free(struct gpui_windows_seen *seen);

// Whether CUPTI timed the work of all its calls.
bool gpui_is_all_timed(const struct gpui_process *process, const struct gpui_windows_seen *seen);

// Fills in the costs. Set `seen`, and leave the rest zero.
struct gpui_cost_pass {
    struct gpui_windows_seen *seen;
    size_t part;                  // the first that is not over
    struct gpui_interval pending; // calls whose cost a wait may yet make up for
    double pending_ns;
    double graphs_ns; // their cost to the GPU, for which none does
};

// Calls come in order. Returns whether this one began in a window.
bool gpui_cost_pass_add(struct gpui_cost_pass *pass, enum gpui_op op, const struct gpui_call *call);
void gpui_cost_pass_finish(struct gpui_cost_pass *pass);

// By how much windows held the job up in this time.
double gpui_windows_cost_ns(const struct gpui_windows_seen *seen, struct gpui_interval when);

// The length that this time would have had with no windows.
static inline uint64_t gpui_without_windows_ns(const struct gpui_windows_seen *seen,
                                               struct gpui_interval when) {
    return gpui_between(seen->costs.count ? (uint64_t)gpui_windows_cost_ns(seen, when) : 0,
                        gpui_between(when.start_ns, when.end_ns));
}

#endif
