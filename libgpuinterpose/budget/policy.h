// Decides when windows open and close, within the budget. It reads no clock and no shared memory.
#ifndef GPUI_BUDGET_POLICY_H
#define GPUI_BUDGET_POLICY_H

#include "libgpuinterpose/budget/pace_change.h"
#include "libgpuinterpose/buffers/shared_counts.h"

// What the job did since the recorder's last round.
struct gpui_round {
    uint64_t now_ns;
    uint64_t wall_ns;
    double elapsed_ns;
    double counted_calls;
    double busy_ns; // between windows
    double counting_cost_ns;
    double window_calls;
    double window_nodes; // of graphs
    double window_cost_ns;
    double step_calls;
    struct gpui_window_progress progress;
};

struct gpui_policy {
    double share; // of the job's time
    double scale; // that, over the default
    uint64_t order;
    enum gpui_window_reason reason;
    double usual_call_ns; // before this window; 0: not known

    double credit_ns;
    double credit_calls; // that windows may yet record
    double opening_calls;
    double opening_nodes;
    double short_run_ns;
    double working_ns;    // since the opening saw its first calls
    double calls_in_step; // of the window: since it was ordered, opened or told to close
    uint64_t step_since_ns;
    uint64_t asked_until_ns;
    uint64_t last_tick;
    bool has_settled; // a window has seen the pace between windows
    struct gpui_pace_gauge elapsed;
    struct gpui_pace_gauge busy;
};

// With an `opening_ns`, window 1 is open from the start.
void gpui_policy_start(struct gpui_policy *policy, double share, uint64_t opening_ns);

// Sets `order`. When its window is a new one, `progress` is to be cleared first.
void gpui_policy_decide(struct gpui_policy *policy, const struct gpui_round *round);

// How long the next round may wait, at most.
uint64_t gpui_policy_patience_ns(const struct gpui_policy *policy, const struct gpui_round *round);

#endif
