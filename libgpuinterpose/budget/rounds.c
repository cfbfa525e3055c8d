#include "libgpuinterpose/budget/rounds.h"

#include "common/system/window_request.h"
#include "libgpuinterpose/budget/counts.h"
#include "libgpuinterpose/budget/coverage.h"
#include "libgpuinterpose/budget/graph_cost.h"
#include "libgpuinterpose/buffers/shared.h"

#define ACQUIRE(field) __atomic_load_n(&(field), __ATOMIC_ACQUIRE)

// A few hundred kernels' counts then take some 200 bytes a second.
#define COUNTS_INTERVAL_NS (10 * GPUI_SECOND)

static struct {
    struct gpui_policy policy;
    struct gpui_round round;
    struct gpui_graph_cost graph_cost;
    struct gpui_writer writer;
    uint64_t counts_from_ns;
    double cost_ns;
    bool is_running;
} budget;

// The latest first, since the job sets them in order.
static struct gpui_window_progress read_progress(void) {
    const struct gpui_window_progress *shared = &gpui_shared->window.progress;
    struct gpui_window_progress progress;
    progress.stopped_ns = ACQUIRE(shared->stopped_ns);
    progress.closed_ns = ACQUIRE(shared->closed_ns);
    progress.opened_ns = ACQUIRE(shared->opened_ns);
    progress.switch_ns = ACQUIRE(shared->switch_ns);
    progress.time_source = ACQUIRE(shared->time_source);
    progress.flags = ACQUIRE(shared->flags);
    return progress;
}

static void add_cost(double cost_ns) {
    budget.cost_ns += cost_ns;
    gpui_trace_header->cost_ns = budget.cost_ns > 0 ? (uint64_t)budget.cost_ns : 0;
}

static struct gpui_costs look(void) {
    struct gpui_round *round = &budget.round;
    uint64_t before_ns = round->now_ns;
    uint64_t switch_ns = round->progress.switch_ns;
    round->progress = read_progress();
    if (budget.policy.order && budget.policy.reason == GPUI_WINDOW_OPENING) {
        round->progress.opened_ns = gpui_trace_header->anchor_ns;
    }
    round->now_ns = gpui_now_ns();
    round->wall_ns = gpui_clock_ns(CLOCK_REALTIME);
    round->elapsed_ns = (double)(round->now_ns - before_ns);
    struct gpui_call_totals totals[GPUI_TOTALS_PARTS];
    struct gpui_costs costs =
        gpui_look_at_costs((enum gpui_time_source)round->progress.time_source, totals);
    const struct gpui_call_totals *counted = &costs.gained[GPUI_BETWEEN_WINDOWS];
    const struct gpui_call_totals *traced = &costs.gained[GPUI_IN_WINDOWS];
    double host_ns =
        (double)(traced->own_ns + round->progress.switch_ns - switch_ns) + costs.driver_ns;
    add_cost(host_ns + (double)counted->own_ns);
    round->counted_calls = (double)counted->calls;
    round->busy_ns = (double)counted->busy_ns;
    round->counting_cost_ns = (double)counted->own_ns;
    round->window_calls = (double)traced->calls;
    round->window_nodes = costs.nodes;
    round->window_cost_ns = host_ns > costs.gpu_ns ? host_ns : costs.gpu_ns;
    if (round->progress.time_source == GPUI_TIMES_CUPTI && !round->progress.closed_ns) {
        gpui_graph_cost_add(&budget.graph_cost, round, (double)traced->graphs, host_ns);
    }
    gpui_trace_header->graph_cost_ns = (uint64_t)gpui_graph_cost_ns(
        &budget.graph_cost, gpui_usual_call_ns(&budget.policy.elapsed));
    round->step_calls = gpui_estimate_step_calls(totals[GPUI_BETWEEN_WINDOWS].calls,
                                                 totals[GPUI_BETWEEN_WINDOWS].waits, round->now_ns);
    return costs;
}

static void write_counts(void) {
    gpui_write_counts(&budget.writer, budget.counts_from_ns, budget.round.now_ns);
    budget.counts_from_ns = budget.round.now_ns;
}

static void decide(void) {
    struct gpui_policy *policy = &budget.policy;
    uint64_t asked_ns = 0;
    if (gpui_take_window_request(&asked_ns)) {
        policy->asked_until_ns = budget.round.now_ns + asked_ns;
    }
    uint64_t window = policy->order / GPUI_ORDER_STEPS;
    gpui_policy_decide(policy, &budget.round);
    if (policy->order / GPUI_ORDER_STEPS != window) {
        budget.round.progress = (struct gpui_window_progress){0};
        gpui_shared->window.progress = budget.round.progress;
        write_counts();
    }
    __atomic_store_n(&gpui_shared->window.order, policy->order, __ATOMIC_RELEASE);
}

void gpui_budget_round(bool last, bool is_stopped) {
    const struct gpui_header *header = gpui_trace_header;
    budget.is_running = header->level == GPUI_LEVEL_AUTO && (last || !is_stopped);
    if (header->level != GPUI_LEVEL_AUTO) {
        struct gpui_call_totals totals[GPUI_TOTALS_PARTS];
        add_cost(
            (double)gpui_look_at_costs(GPUI_TIMES_NONE, totals).gained[GPUI_IN_WINDOWS].own_ns);
        return;
    }
    if (!budget.is_running) {
        return;
    }
    if (!budget.round.now_ns) {
        gpui_policy_start(&budget.policy, (double)header->budget_ppm / 1e6, header->opening_ns);
        budget.counts_from_ns = budget.round.now_ns = header->anchor_ns;
    }
    struct gpui_costs costs = look();
    gpui_cover_round(&budget.writer, &budget.policy, &budget.round, &costs, last);
    budget.counts_from_ns = header->counted_from_ns > budget.counts_from_ns
                                ? header->counted_from_ns
                                : budget.counts_from_ns;
    if (last) {
        gpui_write_open_summaries(&budget.writer);
    } else {
        decide();
    }
    if (last || budget.round.now_ns >= budget.counts_from_ns + COUNTS_INTERVAL_NS) {
        write_counts();
    }
}

uint64_t gpui_budget_pause_ns(uint64_t usual_ns) {
    uint64_t patience_ns =
        budget.is_running ? gpui_policy_patience_ns(&budget.policy, &budget.round) : usual_ns;
    return patience_ns < usual_ns ? patience_ns : usual_ns;
}
