// With no GPU times, waits are told apart by what was submitted before them.
#include "tests/unit/support/scenario.h"
#include "tools/output/tracing_cost.h"

static struct job_options light(struct job_options options) {
    options.light = true;
    return options;
}

static const gpui_findings *compare_light(struct step alone, struct step shared,
                                          const struct host *host) {
    run_steps(light(alone_on(&quiet_host)), alone);
    run_steps(light(victim_on(host)), shared);
    return &comparison_of(VICTIM)->findings;
}

static void run_light_neighbour(void (*work)(struct thread *, uint64_t)) {
    struct thread *thread = job_start(light(traced_neighbour()));
    while (elapsed_ns(thread) < RUN_NS) {
        work(thread, 3100 * GPUI_US);
        synchronize(thread);
    }
    job_finish(thread);
}

static const gpui_findings *compare_uploads(void) {
    struct thread *thread = NULL;
    for (uint64_t run = 1; run <= 2; run++) {
        thread = job_start(light(run == 1 ? alone_on(&quiet_host) : victim_on(&quiet_host)));
        while (elapsed_ns(thread) < RUN_NS) {
            upload(thread, 2 * run * GPUI_MS);
            synchronize(thread);
        }
        job_finish(thread);
    }
    return &comparison_of(VICTIM)->findings;
}

TEST(at_the_light_level_one_that_waits_for_like_copies_is_suspected) {
    run_light_neighbour(upload);
    assert_suspect(sole_finding(compare_uploads(), "copy-contention", 0.9), NEIGHBOUR);
}

TEST(at_the_light_level_copies_the_other_way_are_not_blamed) {
    run_light_neighbour(download);
    assert_no_finding(compare_uploads());
}

static void one_kernel(struct thread *thread, uint64_t work_ns) {
    launch(thread, "other", work_ns);
}

TEST(at_the_light_level_kernels_are_not_blamed_for_slower_copies) {
    run_light_neighbour(one_kernel);
    assert_no_finding(compare_uploads());
}

static const struct step short_kernels = {.launches = 4, .kernel_ns = 500 * GPUI_US};
static const struct step long_kernels = {.launches = 4, .kernel_ns = GPUI_MS};

TEST(at_the_light_level_longer_waits_on_a_gpu_of_its_own_are_more_work) {
    assert_culprit(
        sole_finding(compare_light(short_kernels, long_kernels, &quiet_host), "more-work", 0.9),
        NOBODY);
}

TEST(at_the_light_level_longer_waits_beside_another_context_are_not_called_more_work) {
    struct host host = {.residents = {{.pid = NEIGHBOUR, .core = 7, .has_context = true}}};
    assert_no_finding(compare_light(short_kernels, long_kernels, &host));
}

static double tracing_share(struct job_options options, struct step step) {
    run_steps(options, step);
    return gpui_tracing_share(&report_of("shared", VICTIM)->ledger);
}

static const struct step launch_bound = {.launches = 500, .kernel_ns = GPUI_US};

TEST(tracing_costs_a_launch_bound_job_much_at_the_full_level) {
    assert_true(tracing_share(victim_on(&quiet_host), launch_bound) > 0.2);
}

TEST(tracing_costs_a_launch_bound_job_less_at_the_light_level) {
    assert_near(tracing_share(light(victim_on(&quiet_host)), launch_bound), 0.1, 0.5);
}

TEST(tracing_costs_a_job_that_waits_for_its_gpu_next_to_nothing) {
    assert_true(tracing_share(victim_on(&quiet_host), long_kernels) < 0.001);
}

TEST(tracing_costs_an_irregular_job_as_much_as_a_regular_one) {
    struct thread *thread = job_start(victim_on(&quiet_host));
    while (elapsed_ns(thread) < RUN_NS / 4) {
        launch(thread, "first", GPUI_US);
        plain_step(thread, "work", 100 + (int)unit_random(800), GPUI_US);
    }
    job_finish(thread);
    const struct gpui_ledger *ledger = &report_of("shared", VICTIM)->ledger;
    assert_true(ledger->steps->period.marker.varies);
    assert_between(gpui_tracing_share(ledger), 0.3, 0.35);
}
