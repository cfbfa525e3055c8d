// A server that waits for requests is losing nothing; its step is the time that it spends on one.
#include "tests/unit/support/scenario.h"

static struct step serving(uint64_t request_ns) {
    return (struct step){.request_ns = request_ns,
                         .compute_ns = GPUI_MS,
                         .launches = 100,
                         .kernel_ns = 39 * GPUI_US};
}

TEST(waiting_for_requests_is_no_loss) {
    double service_ns = run_steps(victim_on(&quiet_host), serving(20 * GPUI_MS));
    const struct gpui_report *report = report_of("shared", VICTIM);
    assert_no_finding(&report->findings);
    assert_near(gpui_step_ns(&report->ledger), service_ns, 0.1);
}

TEST(a_server_under_a_lighter_load_is_not_slower) {
    run_steps(alone_on(&quiet_host), serving(3 * GPUI_MS));
    run_steps(victim_on(&quiet_host), serving(20 * GPUI_MS));
    const struct gpui_comparison *comparison = comparison_of(VICTIM);
    assert_no_finding(&comparison->findings);
    assert_near(comparison->slowdown, 1, 0.05);
}

TEST(a_heavier_load_does_not_hide_a_servers_rival) {
    struct job_options options = traced_neighbour();
    options.on_gpu = gpu_turns(1, 2);
    run_steps(options, serving(0));
    options = victim_on(&quiet_host);
    options.on_gpu = gpu_turns(0, 2);
    double slowdown = run_steps(options, serving(3 * GPUI_MS)) /
                      run_steps(alone_on(&quiet_host), serving(20 * GPUI_MS));
    const struct gpui_comparison *comparison = comparison_of(VICTIM);
    assert_near(comparison->slowdown, slowdown, 0.1);
    assert_culprit(sole_finding(&comparison->findings, "gpu-time-slice", 0.9), NEIGHBOUR);
}

TEST(a_server_that_waits_for_its_backend_does_lose) {
    struct step step = serving(10 * GPUI_MS);
    run_steps(alone_on(&quiet_host), step);
    step.fetch_ns = 10 * GPUI_MS;
    run_steps(victim_on(&quiet_host), step);
    const gpui_findings *findings = &comparison_of(VICTIM)->findings;
    // A hundred looks at the thread tell the two waits apart only this well.
    assert_near(sole_finding(findings, "network-wait", 0.9)->ns_per_step, step.fetch_ns, 0.25);
}

// Each step sleeps for the rest of its period.
static void run_at_fixed_rate(struct job_options options, uint64_t kernel_ns) {
    struct thread *thread = job_start(options);
    while (elapsed_ns(thread) < RUN_NS) {
        block_on(thread, 21 * GPUI_MS - kernel_ns, GPUI_WAIT_TIMER, NULL);
        take_step(thread, (struct step){.kernel_ns = kernel_ns});
    }
    job_finish(thread);
}

static double slowdown_at_fixed_rate(uint64_t kernel_ns) {
    run_at_fixed_rate(alone_on(&quiet_host), 5 * GPUI_MS);
    run_at_fixed_rate(victim_on(&quiet_host), kernel_ns);
    return comparison_of(VICTIM)->slowdown;
}

TEST(a_loop_at_a_fixed_rate_is_timed_by_its_work) {
    assert_near(slowdown_at_fixed_rate(10 * GPUI_MS), 2, 0.1);
}

TEST(a_small_shift_from_sleep_to_work_makes_no_server) {
    assert_near(slowdown_at_fixed_rate(5300 * GPUI_US), 1, 0.01);
}
