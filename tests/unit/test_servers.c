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
