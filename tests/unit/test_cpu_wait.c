// Time lost waiting for a core goes to those who had that core, and counts only if it cost any.
#include "tests/unit/support/answers.h"
#include "tests/unit/support/job.h"

#define CAUSE "cpu-wait"
#define RUN_NS (2 * GPUI_SECOND)
#define HOST_WORK_NS (7 * GPUI_MS)

enum {
    BASELINE = 100,
    VICTIM = 200,
    NEIGHBOUR = 300,
    SECOND_NEIGHBOUR = 400,
    VICTIMS_CORE = 2,
    OTHER_CORE = 5,
};

static struct job_options placed(uint32_t pid, uint64_t core, struct turns turns) {
    return (struct job_options){
        .run = pid == BASELINE ? "alone" : "shared", .pid = pid, .core = core, .on_core = turns};
}

// Returns the mean step by the job's own clock.
static double run(struct job_options options) {
    struct thread *thread = job_start(options);
    int steps = 0;
    for (; elapsed_ns(thread) < RUN_NS; steps++) {
        compute(thread, HOST_WORK_NS);
        plain_step(thread, "work", 1, 50 * GPUI_US);
    }
    return (double)job_finish(thread) / steps;
}

// Returns the true slowdown.
static double run_victim(uint64_t job_processes, bool light) {
    struct job_options alone = placed(BASELINE, VICTIMS_CORE, (struct turns){0});
    struct job_options shared = placed(VICTIM, VICTIMS_CORE, core_turns(0, job_processes));
    alone.light = shared.light = light;
    return run(shared) / run(alone);
}

static void expect_blame(bool light) {
    double slowdown = run_victim(2, light);
    run(placed(NEIGHBOUR, VICTIMS_CORE, core_turns(1, 2)));
    const struct gpui_comparison *comparison = comparison_of(VICTIM);
    assert_near(comparison->slowdown, slowdown, 0.02);
    assert_between(share_blamed(&comparison->findings, CAUSE, NEIGHBOUR), 0.9, 1.001);
    assert_int_equal(comparison->findings.count, 1);
    assert_int_equal(culprit_count(&comparison->findings), 1);
}

TEST(cpu_wait_names_the_neighbour_on_the_core) {
    expect_blame(false);
}

TEST(cpu_wait_at_the_light_level) {
    expect_blame(true);
}

TEST(cpu_wait_is_priced_without_a_baseline) {
    run(placed(VICTIM, VICTIMS_CORE, core_turns(0, 2)));
    run(placed(NEIGHBOUR, VICTIMS_CORE, core_turns(1, 2)));
    const struct gpui_report *report = report_of("shared", VICTIM);
    assert_near(report->alone_ns, HOST_WORK_NS, 0.05);
    assert_near(lost_to_ns(&report->findings, CAUSE), HOST_WORK_NS, 0.05);
    assert_between(share_blamed(&report->findings, CAUSE, NEIGHBOUR), 0.45, 0.55);
}

TEST(a_thread_that_sleeps_in_its_syncs_loses_no_more_than_it_waited_for_a_core) {
    struct job_options options =
        placed(VICTIM, VICTIMS_CORE, (struct turns){.turn_ns = 10 * GPUI_US, .job_processes = 2});
    options.light = options.sleeps_in_syncs = true;
    struct thread *thread = job_start(options);
    while (elapsed_ns(thread) < RUN_NS) {
        compute(thread, 50 * GPUI_US);
        plain_step(thread, "work", 1, 2 * GPUI_MS);
    }
    job_finish(thread);
    assert_near(report_of("shared", VICTIM)->alone_ns, 2 * GPUI_MS, 0.08);
}

TEST(cpu_wait_spares_a_busier_neighbour_on_another_core) {
    run_victim(2, false);
    run(placed(NEIGHBOUR, VICTIMS_CORE, core_turns(1, 2)));
    run(placed(SECOND_NEIGHBOUR, OTHER_CORE, (struct turns){0}));
    const gpui_findings *findings = &comparison_of(VICTIM)->findings;
    assert_between(share_blamed(findings, CAUSE, NEIGHBOUR), 0.9, 1.001);
    assert_int_equal(culprit_count(findings), 1);
}

TEST(cpu_wait_for_an_untraced_hog_names_nobody) {
    run_victim(2, false);
    run(placed(NEIGHBOUR, OTHER_CORE, (struct turns){0}));
    const gpui_findings *findings = &comparison_of(VICTIM)->findings;
    assert_between(share_of(findings, CAUSE), 0.9, 1.001);
    assert_int_equal(culprit_count(findings), 0);
}

TEST(cpu_wait_does_not_put_an_untraced_hogs_part_on_a_traced_one) {
    run_victim(3, false);
    run(placed(NEIGHBOUR, VICTIMS_CORE, core_turns(1, 3)));
    const gpui_findings *findings = &comparison_of(VICTIM)->findings;
    assert_between(share_of(findings, CAUSE), 0.9, 1.001);
    assert_between(share_blamed(findings, CAUSE, NEIGHBOUR), 0.45, 0.55);
}

TEST(cpu_wait_spares_a_sleeper_on_the_core) {
    run_victim(2, false);
    struct thread *sleeper = job_start(placed(NEIGHBOUR, VICTIMS_CORE, (struct turns){0}));
    sleep_for(sleeper, RUN_NS);
    job_finish(sleeper);
    assert_int_equal(culprit_count(&comparison_of(VICTIM)->findings), 0);
}

// The neighbour takes the core for `preempted_ns` as each sync for an 8 ms kernel begins.
static void run_preempted_in_syncs(uint64_t host_work_ns, uint64_t preempted_ns) {
    struct thread *baseline = job_start(placed(BASELINE, VICTIMS_CORE, (struct turns){0}));
    struct thread *victim = job_start(placed(VICTIM, VICTIMS_CORE, (struct turns){0}));
    struct thread *neighbour = job_start(placed(NEIGHBOUR, VICTIMS_CORE, (struct turns){0}));
    while (elapsed_ns(victim) < RUN_NS) {
        compute(baseline, host_work_ns);
        plain_step(baseline, "work", 1, 8 * GPUI_MS);
        compute(victim, host_work_ns);
        launch(victim, "work", 8 * GPUI_MS);
        wait_for_thread(neighbour, victim);
        compute(neighbour, preempted_ns);
        synchronize_preempted(victim, preempted_ns);
    }
    job_finish(baseline);
    job_finish(victim);
    job_finish(neighbour);
}

TEST(cpu_wait_while_the_gpu_works_loses_nothing) {
    run_preempted_in_syncs(2 * GPUI_MS, 5 * GPUI_MS);
    const struct gpui_comparison *comparison = comparison_of(VICTIM);
    assert_int_equal(comparison->verdict, GPUI_SAME_SPEED);
    assert_int_equal(comparison->findings.count, 0);
}

TEST(cpu_wait_while_the_gpu_works_is_no_finding_without_a_baseline) {
    run_preempted_in_syncs(0, 5 * GPUI_MS);
    assert_int_equal(report_of("shared", VICTIM)->findings.count, 0);
}

TEST(cpu_wait_that_outlasts_the_kernel_costs_the_rest) {
    run_preempted_in_syncs(2 * GPUI_MS, 12 * GPUI_MS);
    const gpui_findings *findings = &comparison_of(VICTIM)->findings;
    assert_near(lost_to_ns(findings, CAUSE), 4 * GPUI_MS, 0.05);
    assert_between(share_blamed(findings, CAUSE, NEIGHBOUR), 0.9, 1.001);
}
