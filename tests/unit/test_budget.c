// When the level auto has its windows, and what they come to.
#include "libgpuinterpose/budget/costs.h"
#include "libgpuinterpose/budget/graph_cost.h"
#include "libgpuinterpose/budget/step_length.h"
#include "tests/unit/support/budget_model.h"

#define MS 1e6
#define SECOND 1e9

static const struct modelled_job launch_bound = {
    .step_calls = 1500, .step_ns = 10 * MS, .unevenness = 0.1, .call_cost_ns = 1400};
static const struct modelled_job trainer = {
    .step_calls = 550, .step_ns = 100 * MS, .unevenness = 0.4, .call_cost_ns = 1400};
static const struct modelled_job server = {.step_calls = 600,
                                           .step_ns = 20 * MS,
                                           .unevenness = 0.6,
                                           .mean_idle_ns = 60 * MS,
                                           .call_cost_ns = 1400};

// Static, since it is released when the case ends.
static struct modelled_job *start(struct modelled_job kind, double percent, double opening) {
    static struct modelled_job jobs[8];
    static size_t count;
    struct modelled_job *job = &jobs[count++ % 8];
    *job = kind;
    model_start(job, percent, opening);
    return job;
}

TEST(a_short_run_is_recorded_whole_and_the_opening_costs_two_seconds_at_most) {
    struct modelled_job *job = start(launch_bound, 0.5, 2);
    model_run(job, 7);
    assert_true(job->recorded_calls == job->calls);
    model_run(job, 3);
    assert_between(job->windows.items[0].closed_ns, 8 * SECOND, 9 * SECOND);
    assert_between(job->cost_ns, 1.7 * SECOND, 2 * SECOND);
}

TEST(a_job_with_few_launches_is_recorded_whole_for_good) {
    struct modelled_job *job = start(
        (struct modelled_job){.step_calls = 30, .step_ns = 200 * MS, .call_cost_ns = 1400}, 0.5, 2);
    model_run(job, 2000);
    assert_true(job->recorded_calls == job->calls);
}

TEST(however_long_it_may_be_the_opening_ends_at_two_million_nodes) {
    struct gpui_policy policy;
    gpui_policy_start(&policy, 0.005, (uint64_t)(86400 * SECOND));
    struct gpui_round round = {.elapsed_ns = 100 * MS, .window_nodes = 1e5};
    round.progress.opened_ns = 1;
    int rounds = 0;
    for (; policy.order % GPUI_ORDER_STEPS < GPUI_CLOSE_AT_WAIT && rounds < 100; rounds++) {
        round.now_ns += (uint64_t)round.elapsed_ns;
        gpui_policy_decide(&policy, &round);
    }
    assert_int_equal(rounds, 21);
}

// In the opening, a step of a graph of 500 nodes and a sync takes 1 ms, and 10 us are the host's.
static double graph_cost_ns(double step_after_ns) {
    struct gpui_graph_cost cost = {0};
    struct gpui_round round = {.elapsed_ns = 100 * MS, .window_calls = 200, .window_nodes = 50000};
    for (int i = 0; i < 10; i++) {
        gpui_graph_cost_add(&cost, &round, 100, MS);
    }
    return gpui_graph_cost_ns(&cost, step_after_ns / 2);
}

TEST(what_the_opening_adds_to_a_graph_is_the_change_of_pace_at_its_end) {
    assert_near(graph_cost_ns(0.4 * MS), 0.59 * MS, 0.001);
    assert_near(graph_cost_ns(0), 500 * GPUI_ASSUMED_NODE_NS, 0.001);
    assert_true(graph_cost_ns(3 * MS) == 0); // a neighbour came just then
}

TEST(windows_keep_to_the_budget_in_time_and_in_calls) {
    const struct modelled_job *kinds[] = {&launch_bound, &trainer, &server};
    for (size_t i = 0; i < 3; i++) {
        struct modelled_job *job = start(*kinds[i], 0.5, 2);
        model_run(job, 40);
        struct modelled_job opened = *job;
        assert_true(job->windows.items[0].closed_ns);
        model_run(job, 1200);
        assert_between(job->cost_ns - opened.cost_ns, 1, 0.002 * 1200 * SECOND);
        assert_between((job->recorded_calls - opened.recorded_calls) / (job->calls - opened.calls),
                       0.001, 0.006);
        assert_non_null(model_window(job, GPUI_WINDOW_RANDOM, opened.now_ns));
    }
}

TEST(a_pace_that_keeps_changing_cannot_overspend) {
    struct modelled_job *job = start(launch_bound, 0.5, 0);
    for (int turn = 0; turn < 300; turn++) {
        job->slowdown = 1 + turn % 2 * (1 + turn % 5);
        model_run(job, 2);
    }
    assert_between(job->cost_ns, 0.1 * SECOND, 0.35 * SECOND + 0.005 * 600 * SECOND);
    assert_between(job->recorded_calls, 1, 0.005 * job->calls + 120000);
}

static void check_episode(struct modelled_job *job, double slowdown) {
    model_run(job, 30 + (double)unit_random(1000) / 100);
    uint64_t from_ns = job->now_ns;
    job->slowdown = slowdown;
    model_run(job, 2);
    uint64_t to_ns = job->now_ns;
    job->slowdown = 0;
    model_run(job, 20);
    const struct modelled_window *slow = model_window(job, GPUI_WINDOW_SLOWER, from_ns);
    assert_non_null(slow);
    double step_ns = job->step_ns * slowdown * (1 + job->unevenness);
    assert_between(slow->opened_ns, from_ns, (double)to_ns - step_ns);
    assert_true(slow->calls >= 2 * job->step_calls);
}

TEST(an_episode_of_two_seconds_gets_a_window_while_it_lasts) {
    struct modelled_job *fast = start(launch_bound, 0.5, 0);
    struct modelled_job *uneven = start(trainer, 0.5, 0);
    struct modelled_job *serving = start(server, 0.5, 0);
    for (int turn = 0; turn < 5; turn++) {
        check_episode(fast, turn % 2 ? 1.3 : 20);
        check_episode(uneven, 2);
        check_episode(serving, 2.5);
    }
}

TEST(a_quiet_window_follows_an_episode) {
    struct modelled_job *job = start(launch_bound, 0.5, 0);
    static const double seconds[] = {0.4, 1.6, 6.4, 25.6};
    for (size_t i = 0; i < sizeof seconds / sizeof *seconds; i++) {
        model_run(job, 120);
        job->slowdown = 2;
        model_run(job, seconds[i]);
        uint64_t to_ns = job->now_ns;
        job->slowdown = 0;
        model_run(job, 10);
        assert_non_null(model_window(job, GPUI_WINDOW_FASTER, to_ns));
    }
}

TEST(windows_hold_two_steps_also_of_a_slow_job_or_one_that_never_waits) {
    struct modelled_job slow = {.step_calls = 9000, .step_ns = 3 * SECOND, .call_cost_ns = 1400};
    struct modelled_job ahead = trainer;
    ahead.never_waits = true;
    struct modelled_job *jobs[] = {start(slow, 0.5, 0), start(ahead, 0.5, 0)};
    for (size_t i = 0; i < 2; i++) {
        model_run(jobs[i], 60);
        assert_true(jobs[i]->windows.count && jobs[i]->windows.items[0].closed_ns);
        assert_between(jobs[i]->windows.items[0].calls / jobs[i]->step_calls, 2.2, 4.5);
    }
}

TEST(ranks_have_their_random_windows_together) {
    struct modelled_job *first = start(launch_bound, 0.5, 0);
    struct modelled_job *second = start(launch_bound, 0.5, 0);
    second->next_round_ns = 23 * GPUI_MS;
    model_run(first, 600);
    model_run(second, 600);
    size_t together = 0;
    for (size_t i = 1; i < first->windows.count; i++) {
        uint64_t opened_ns = first->windows.items[i].opened_ns;
        const struct modelled_window *other =
            model_window(second, GPUI_WINDOW_RANDOM, opened_ns - 15 * GPUI_MS);
        together += other && other->opened_ns <= opened_ns + 15 * GPUI_MS;
    }
    assert_between(together, gpui_max(5, first->windows.count * 8 / 10), first->windows.count);
}

TEST(a_window_that_is_asked_for_needs_no_budget_and_takes_none) {
    struct modelled_job *job = start(launch_bound, 0, 0);
    model_run(job, 100);
    assert_int_equal(job->windows.count, 0);
    double credit_ns = job->policy.credit_ns;
    job->policy.asked_until_ns = job->now_ns + 5 * GPUI_SECOND;
    model_run(job, 10);
    assert_int_equal(job->windows.count, 1);
    assert_int_equal(job->windows.items[0].reason, GPUI_WINDOW_ASKED);
    assert_between(job->windows.items[0].opened_ns, 100 * SECOND, 100.1 * SECOND);
    assert_between(job->windows.items[0].closed_ns, 105 * SECOND, 105.1 * SECOND);
    assert_true(job->policy.credit_ns == credit_ns);
}

#define STEPS_OF(waits, ...)                                                                       \
    gpui_count_steps(&(struct gpui_step_evidence){                                                 \
        (uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t), 1, waits, \
        10 * GPUI_SECOND})

TEST(the_step_is_the_period_that_many_kernels_share) {
    // Those of a step, of its twelve layers, and some that only a few shapes need.
    assert_int_equal(STEPS_OF(0, 480, 40, 41, 7, 480, 40, 481, 13, 40, 960, 480, 1, 1, 1, 480), 40);
    assert_int_equal(STEPS_OF(200, 40, 40, 41, 480, 480, 480), 40);
    assert_int_equal(STEPS_OF(50, 5000, 3), 50);
    assert_int_equal(STEPS_OF(4, 5000), 5000);
    assert_int_equal(STEPS_OF(0, 2, 2, 1), 0);
}
