// Slower copies and allocations go to those who had the same link, or the driver, at that time.
#include "tests/unit/support/scenario.h"

static void run_copier(uint8_t gpu, void (*copy)(struct thread *, uint64_t)) {
    struct job_options options = traced_neighbour();
    options.gpu = gpu;
    struct thread *thread = job_start(options);
    while (elapsed_ns(thread) < RUN_NS) {
        copy(thread, 3100 * GPUI_US);
        synchronize(thread);
    }
    job_finish(thread);
}

static const gpui_findings *compare_uploads(uint64_t upload_ns, const struct host *host) {
    run_steps(alone_on(&quiet_host), (struct step){.upload_ns = 2 * GPUI_MS});
    run_steps(victim_on(host), (struct step){.upload_ns = upload_ns});
    return &comparison_of(VICTIM)->findings;
}

TEST(copies_the_same_way_on_the_same_gpu_contend) {
    run_copier(0, upload);
    assert_culprit(sole_finding(compare_uploads(4 * GPUI_MS, &quiet_host), "copy-contention", 0.9),
                   NEIGHBOUR);
    const struct gpui_report *report = report_of("shared", VICTIM);
    assert_culprit(sole_finding(&report->findings, "copy-contention", 0.45), NEIGHBOUR);
    assert_near(report->alone_ns, 2 * GPUI_MS, 0.1);
    assert_says(words_of(report->findings.items)->advice,
                "synchronize its stream before you read a download");
}

TEST(copies_on_another_gpu_are_only_suspected) {
    run_copier(1, upload);
    assert_suspect(sole_finding(compare_uploads(4 * GPUI_MS, &quiet_host), "copy-contention", 0.9),
                   NEIGHBOUR);
}

TEST(copies_on_another_gpu_that_cost_nothing_are_no_finding) {
    run_copier(1, upload);
    assert_no_finding(compare_uploads(2 * GPUI_MS, &quiet_host));
    assert_no_finding(&report_of("shared", VICTIM)->findings);
}

TEST(one_copy_on_another_gpu_is_not_suspected_of_a_whole_run) {
    struct job_options options = traced_neighbour();
    options.gpu = 1;
    struct thread *thread = job_start(options);
    sleep_for(thread, RUN_NS / 2);
    take_step(thread, (struct step){.upload_ns = 10 * GPUI_MS});
    job_finish(thread);
    assert_no_finding(compare_uploads(4 * GPUI_MS, &quiet_host));
}

TEST(copies_the_other_way_are_not_blamed) {
    run_copier(0, download);
    assert_no_finding(compare_uploads(4 * GPUI_MS, &quiet_host));
    assert_no_finding(&report_of("shared", VICTIM)->findings);
}

TEST(an_untraced_process_on_the_gpu_is_suspected_of_copies) {
    struct host host = {.residents = {{.pid = NEIGHBOUR, .core = 7, .load = 1, .has_context = true},
                                      {.pid = BYSTANDER, .core = 6, .load = 1}}};
    assert_suspect(sole_finding(compare_uploads(4 * GPUI_MS, &host), "copy-contention", 0.9),
                   NEIGHBOUR);
}

TEST(an_idle_context_is_not_suspected_of_copies) {
    struct host host = {.residents = {{.pid = BYSTANDER, .has_context = true}}};
    assert_int_equal(culprit_count(compare_uploads(4 * GPUI_MS, &host)), 0);
}

// A call that finds the lock taken waits for up to one of the neighbour's.
static const gpui_findings *compare_allocations(const struct host *host) {
    struct step step = {.allocate_ns = 500 * GPUI_US, .kernel_ns = 300 * GPUI_US};
    run_steps(alone_on(&quiet_host), step);
    struct thread *thread = job_start(victim_on(host));
    while (elapsed_ns(thread) < RUN_NS) {
        step.allocate_ns = 500 * GPUI_US + unit_random(3 * GPUI_MS);
        take_step(thread, step);
    }
    job_finish(thread);
    return &comparison_of(VICTIM)->findings;
}

static void run_on_other_gpu(struct step step) {
    struct job_options options = traced_neighbour();
    options.gpu = 1;
    run_steps(options, step);
}

TEST(the_driver_is_one_for_all_gpus) {
    run_on_other_gpu((struct step){.allocate_ns = 3 * GPUI_MS});
    assert_culprit(sole_finding(compare_allocations(&quiet_host), "driver-lock", 0.9), NEIGHBOUR);
    const struct gpui_report *report = report_of("shared", VICTIM);
    assert_culprit(sole_finding(&report->findings, "driver-lock", 0.55), NEIGHBOUR);
    assert_near(report->alone_ns, 810 * GPUI_US, 0.15);
}

TEST(a_neighbour_that_only_launches_does_not_hold_the_driver) {
    run_on_other_gpu((struct step){.kernel_ns = GPUI_MS});
    assert_culprit(sole_finding(compare_allocations(&quiet_host), "driver-lock", 0.9), NOBODY);
}

TEST(an_untraced_process_that_is_busy_in_the_driver_is_suspected) {
    struct host host = {.residents = {{.pid = NEIGHBOUR,
                                       .core = 7,
                                       .load = 1,
                                       .system_load = 0.9,
                                       .flags = GPUI_PROCESS_USES_DRIVER},
                                      {.pid = BYSTANDER, .core = 6, .load = 1, .system_load = 1}}};
    assert_suspect(sole_finding(compare_allocations(&host), "driver-lock", 0.9), NEIGHBOUR);
}

TEST(copies_that_are_a_little_slower_suspect_nobody) {
    struct host host = {
        .residents = {{.pid = BYSTANDER, .core = 7, .load = 1, .has_context = true}}};
    assert_no_finding(compare_uploads(2250 * GPUI_US, &host));
}
