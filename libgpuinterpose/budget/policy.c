#include "libgpuinterpose/budget/policy.h"

#include "common/system/clock.h"
#include "common/system/intern.h"
#include "libgpuinterpose/support/settings.h"

// The limits on calls bound the trace's size, at some 60 bytes each. They are for the default
// budget and opening, and grow with those.

// The opening also ends once a run is no longer short, and has recorded more calls than these
// allow: 9 MB, and then as many bytes as summaries and samples would take.
#define SHORT_RUN_NS (30.0 * GPUI_SECOND)
#define OPENING_CALLS 150000.0
#define FEW_CALLS_PER_SECOND 170.0
// However long the opening may be. CUPTI 13.0 keeps GPU memory for each node of a graph that it has
// timed, and is reported to go wrong at 25 million.
#define MOST_OPENING_NODES 2e6

// What the opening leaves for the first episodes, and what random windows leave for any.
#define RESERVE_NS (300.0 * GPUI_MS)
#define RESERVE_CALLS 100000.0
// Unspent credit grows to this many reserves.
#define MOST_RESERVES 3
// Windows may record this share of the calls, or else this many. Random ones take half, so that
// too few of a server's requests meet one to move its 99th percentile.
#define RECORDED_SHARE 0.005
#define RECORDED_CALLS_PER_SECOND 10.0
#define RANDOM_SHARE (RECORDED_SHARE / 2)
#define SHORTEST_RANDOM_PERIOD_NS (20.0 * GPUI_SECOND)
// Random windows open at these ticks of the wall clock, by a hash. So a job's ranks pay for them
// together, and neighbours see each other's GPU times.
#define TICK_NS (125 * GPUI_MS)

// That holds a whole step at any phase, if the estimate is a tenth short.
#define WINDOW_STEPS 2.2
// Some 16 turns on a GPU that is shared.
#define SHORTEST_WINDOW_NS (60 * GPUI_MS)
#define LONGEST_WINDOW_NS (20 * GPUI_SECOND)
// A job that makes this many steps' calls with no wait is not going to wait. Neither is an episode.
#define PATIENCE_STEPS 1.2
#define OPENING_PATIENCE_NS (150 * GPUI_MS)
#define CLOSING_PATIENCE_NS GPUI_SECOND
#define WINDOW_ROUND_NS (10 * GPUI_MS)

static double smaller(double a, double b) {
    return a < b ? a : b;
}

static double larger(double a, double b) {
    return a > b ? a : b;
}

static enum gpui_order_step step_of(const struct gpui_policy *policy) {
    return (enum gpui_order_step)(policy->order % GPUI_ORDER_STEPS);
}

static void order_step(struct gpui_policy *policy, enum gpui_order_step step) {
    policy->order = policy->order - step_of(policy) + step;
    policy->calls_in_step = 0;
    policy->step_since_ns = 0;
}

static void order_window(struct gpui_policy *policy, enum gpui_window_reason reason) {
    policy->order += GPUI_ORDER_STEPS;
    policy->reason = reason;
    policy->usual_call_ns = gpui_usual_call_ns(&policy->elapsed);
    order_step(policy, GPUI_OPEN_AT_WAIT);
}

void gpui_policy_start(struct gpui_policy *policy, double share, uint64_t opening_ns) {
    double openings = (double)opening_ns / GPUI_DEFAULT_OPENING_NS;
    *policy = (struct gpui_policy){.share = share,
                                   .scale = share * 1e6 / GPUI_DEFAULT_BUDGET_PPM,
                                   .credit_ns = RESERVE_NS,
                                   .credit_calls = RESERVE_CALLS,
                                   .opening_calls = openings * OPENING_CALLS,
                                   .short_run_ns = openings * SHORT_RUN_NS};
    if (opening_ns) {
        // A short opening is not all reserve.
        policy->credit_ns = larger((double)opening_ns, RESERVE_NS + (double)opening_ns / 2);
        order_window(policy, GPUI_WINDOW_OPENING);
    }
}

static bool is_active(const struct gpui_policy *policy, const struct gpui_round *round) {
    return policy->order && !round->progress.stopped_ns;
}

// Adds to a credit, but not beyond `most`.
static double earn(double credit, double more, double most) {
    return larger(credit, smaller(credit + more, most));
}

static void settle_accounts(struct gpui_policy *policy, const struct gpui_round *round) {
    double seconds = round->elapsed_ns / GPUI_SECOND;
    double earned_ns = policy->share * round->elapsed_ns;
    // What must be timed may cost more than the budget; episodes still need their windows.
    earned_ns -= smaller(round->counting_cost_ns, earned_ns / 2);
    double earned_calls =
        policy->scale * larger(RECORDED_CALLS_PER_SECOND * seconds,
                               RECORDED_SHARE * (round->counted_calls + round->window_calls));
    double most = MOST_RESERVES * larger(1, policy->scale);
    if (policy->reason == GPUI_WINDOW_OPENING && is_active(policy, round)) {
        double few_calls = policy->scale * FEW_CALLS_PER_SECOND * seconds;
        policy->credit_ns = earn(policy->credit_ns - round->window_cost_ns, earned_ns,
                                 larger(policy->credit_ns, most * RESERVE_NS));
        policy->opening_calls =
            earn(policy->opening_calls - round->window_calls - round->window_nodes, few_calls,
                 larger(policy->opening_calls, OPENING_CALLS));
        policy->opening_nodes += round->window_nodes;
        policy->working_ns += policy->working_ns + round->window_calls > 0 ? round->elapsed_ns : 0;
        return;
    }
    bool is_charged = policy->reason != GPUI_WINDOW_ASKED;
    policy->credit_ns = earn(policy->credit_ns - (is_charged ? round->window_cost_ns : 0),
                             earned_ns, most * RESERVE_NS);
    policy->credit_calls = earn(policy->credit_calls - (is_charged ? round->window_calls : 0),
                                earned_calls, most * RESERVE_CALLS);
}

static bool has_seen_enough(const struct gpui_policy *policy, const struct gpui_round *round) {
    uint64_t open_ns = round->now_ns - round->progress.opened_ns;
    if (round->now_ns < policy->asked_until_ns) {
        return false;
    }
    if (policy->reason == GPUI_WINDOW_OPENING) {
        return policy->credit_ns <= RESERVE_NS || policy->opening_nodes > MOST_OPENING_NODES ||
               (policy->opening_calls < 0 && policy->working_ns > policy->short_run_ns);
    }
    return open_ns >= SHORTEST_WINDOW_NS &&
           (policy->reason == GPUI_WINDOW_ASKED || open_ns >= LONGEST_WINDOW_NS ||
            policy->calls_in_step >= WINDOW_STEPS * round->step_calls || policy->credit_ns <= 0 ||
            policy->credit_calls <= -RESERVE_CALLS);
}

static bool is_out_of_patience(struct gpui_policy *policy, const struct gpui_round *round,
                               uint64_t patience_ns) {
    if (!policy->step_since_ns) { // this round's calls may have come before
        policy->step_since_ns = round->now_ns;
        return false;
    }
    policy->calls_in_step += round->counted_calls + round->window_calls;
    return policy->calls_in_step > PATIENCE_STEPS * round->step_calls ||
           round->now_ns > policy->step_since_ns + patience_ns;
}

static void steer_window(struct gpui_policy *policy, const struct gpui_round *round) {
    const struct gpui_window_progress *progress = &round->progress;
    if (!progress->opened_ns) {
        if (step_of(policy) == GPUI_OPEN_AT_WAIT &&
            is_out_of_patience(policy, round, OPENING_PATIENCE_NS)) {
            order_step(policy, GPUI_OPEN_NOW);
        }
    } else if (step_of(policy) < GPUI_CLOSE_AT_WAIT) {
        if (policy->step_since_ns) {
            order_step(policy, step_of(policy));
        }
        policy->calls_in_step += round->window_calls;
        // What is left of a window that was asked for is outside the budget.
        if (round->now_ns < policy->asked_until_ns && policy->reason != GPUI_WINDOW_OPENING) {
            policy->reason = GPUI_WINDOW_ASKED;
        }
        if (has_seen_enough(policy, round)) {
            order_step(policy, GPUI_CLOSE_AT_WAIT);
        }
    } else if (!progress->closed_ns && is_out_of_patience(policy, round, CLOSING_PATIENCE_NS)) {
        order_step(policy, GPUI_CLOSE_NOW);
    }
}

// A job that needs fewer windows has them at some of the ticks of one that needs more.
static bool is_chosen(const struct gpui_policy *policy, const struct gpui_round *round,
                      uint64_t tick) {
    double step_ns = round->step_calls * gpui_usual_call_ns(&policy->elapsed);
    double window_ns =
        larger(SHORTEST_WINDOW_NS, WINDOW_STEPS * step_ns) + step_ns + WINDOW_ROUND_NS;
    double period_ns = larger(SHORTEST_RANDOM_PERIOD_NS, window_ns / RANDOM_SHARE);
    return (double)gpui_hash_word(tick) * 0x1p-64 < policy->scale * TICK_NS / period_ns;
}

static bool has_reserves(const struct gpui_policy *policy, double reserves) {
    return policy->credit_ns > reserves * RESERVE_NS &&
           policy->credit_calls > reserves * RESERVE_CALLS;
}

// A server's calls come with its requests, so only their time when busy tells of a slowdown.
static enum gpui_pace_change follow_pace(struct gpui_policy *policy,
                                         const struct gpui_round *round) {
    struct gpui_pace_sums more = {round->elapsed_ns, round->elapsed_ns, round->counted_calls};
    enum gpui_pace_change of_all = gpui_pace_gauge_add(&policy->elapsed, more, round->step_calls);
    of_all = gpui_pace_is_even(&policy->elapsed, round->step_calls) ? of_all : GPUI_PACE_AS_USUAL;
    more.time_ns = round->busy_ns;
    enum gpui_pace_change of_busy = gpui_pace_gauge_add(&policy->busy, more, round->step_calls);
    return of_all == GPUI_PACE_SLOWER || !of_busy ? of_all : of_busy;
}

static void consider_window(struct gpui_policy *policy, const struct gpui_round *round) {
    // A window that ended in this round has spoilt its pace.
    bool is_clean = (double)(round->now_ns - round->progress.stopped_ns) >= round->elapsed_ns;
    enum gpui_pace_change change = is_clean ? follow_pace(policy, round) : GPUI_PACE_AS_USUAL;
    uint64_t tick = round->wall_ns / TICK_NS;
    bool is_due = tick != policy->last_tick && is_chosen(policy, round, tick);
    bool is_first = policy->elapsed.knows_usual && !policy->has_settled;
    policy->last_tick = tick;
    if (round->now_ns < policy->asked_until_ns) {
        order_window(policy, GPUI_WINDOW_ASKED);
    } else if (policy->share <= 0) {
        return;
    } else if (change == GPUI_PACE_SLOWER && has_reserves(policy, 0)) {
        order_window(policy, GPUI_WINDOW_SLOWER);
    } else if (change == GPUI_PACE_FASTER && has_reserves(policy, 0.5)) {
        order_window(policy, GPUI_WINDOW_FASTER);
    } else if (policy->elapsed.knows_usual && (is_due || is_first) &&
               has_reserves(policy, is_first ? 0.5 : 1)) {
        policy->has_settled = true;
        order_window(policy, GPUI_WINDOW_RANDOM);
    }
}

void gpui_policy_decide(struct gpui_policy *policy, const struct gpui_round *round) {
    settle_accounts(policy, round);
    if (is_active(policy, round)) {
        steer_window(policy, round);
    } else {
        consider_window(policy, round);
    }
}

uint64_t gpui_policy_patience_ns(const struct gpui_policy *policy, const struct gpui_round *round) {
    if (is_active(policy, round)) {
        bool is_long = step_of(policy) < GPUI_CLOSE_AT_WAIT && round->progress.opened_ns &&
                       (policy->reason == GPUI_WINDOW_OPENING ||
                        policy->asked_until_ns > round->now_ns + SHORTEST_WINDOW_NS);
        return is_long ? UINT64_MAX : WINDOW_ROUND_NS;
    }
    bool is_next = is_chosen(policy, round, round->wall_ns / TICK_NS + 1);
    return is_next ? TICK_NS - round->wall_ns % TICK_NS : UINT64_MAX;
}
