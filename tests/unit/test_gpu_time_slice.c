// Time lost to turns on a GPU goes to those who had that GPU then, and to nobody else.
#include "tests/unit/support/answers.h"
#include "tests/unit/support/job.h"

#define CAUSE "gpu-time-slice"
#define RUN_NS GPUI_SECOND

enum {
    BASELINE = 100,
    VICTIM = 200,
    NEIGHBOUR = 300,
    SECOND_NEIGHBOUR = 400,
};

struct workload {
    int launches;
    uint64_t kernel_ns;
    bool light;
};

static const struct workload short_kernels = {100, 19 * GPUI_US, false};
static const struct workload medium_kernels = {4, 910 * GPUI_US, false};
static const struct workload long_kernels = {1, 18 * GPUI_MS, false};

static struct thread *start(uint32_t pid, struct turns turns, struct workload workload) {
    return job_start((struct job_options){.run = pid == BASELINE ? "alone" : "shared",
                                          .pid = pid,
                                          .light = workload.light,
                                          .core = pid / BASELINE,
                                          .on_gpu = turns});
}

// Returns the mean step by the job's own clock.
static double run(struct thread *thread, struct workload workload, uint64_t duration_ns) {
    int steps = 0;
    for (; elapsed_ns(thread) < duration_ns; steps++) {
        plain_step(thread, "work", workload.launches, workload.kernel_ns);
    }
    return (double)job_finish(thread) / steps;
}

// Returns the true slowdown.
static double run_victim(struct workload workload, struct turns turns) {
    double alone_ns = run(start(BASELINE, (struct turns){0}, workload), workload, RUN_NS);
    return run(start(VICTIM, turns, workload), workload, RUN_NS) / alone_ns;
}

static const struct gpui_comparison *expect_blame(struct workload victim, struct workload other) {
    double slowdown = run_victim(victim, gpu_turns(0, 2));
    run(start(NEIGHBOUR, gpu_turns(1, 2), other), other, RUN_NS + 50 * GPUI_MS);
    const struct gpui_comparison *comparison = comparison_of(VICTIM);
    assert_int_equal(comparison->verdict, GPUI_SLOWER);
    assert_near(comparison->slowdown, slowdown, 0.02);
    assert_between(share_blamed(&comparison->findings, CAUSE, NEIGHBOUR), 0.9, 1.001);
    assert_int_equal(comparison->findings.count, 1);
    assert_int_equal(culprit_count(&comparison->findings), 1);
    return comparison;
}

TEST(time_slice_loss_in_gaps) {
    const struct gpui_comparison *comparison = expect_blame(short_kernels, short_kernels);
    assert_between(comparison->kernel_mean_change, -0.001, 0.001);
    assert_false(comparison->findings.items[0].culprits.items[0].suspected);
}

TEST(time_slice_loss_in_straddling_kernels) {
    const struct gpui_comparison *comparison = expect_blame(medium_kernels, medium_kernels);
    assert_between(comparison->kernel_median_change, -0.01, 0.01);
    assert_between(comparison->kernel_mean_change, 1.0, 1.2);
}

TEST(time_slice_loss_in_kernels_that_all_stretch) {
    const struct gpui_comparison *comparison = expect_blame(long_kernels, long_kernels);
    assert_between(comparison->kernel_median_change, 1.0, 1.2);
}

TEST(time_slice_short_kernels_beside_long_ones) {
    expect_blame(short_kernels, long_kernels);
}

TEST(time_slice_long_kernels_beside_short_ones) {
    expect_blame(long_kernels, short_kernels);
}

TEST(time_slice_at_the_light_level) {
    struct workload workload = medium_kernels;
    workload.light = true;
    expect_blame(workload, workload);
}

static void expect_lone_step_predicted(struct workload workload) {
    double alone_ns = run(start(BASELINE, (struct turns){0}, workload), workload, RUN_NS);
    run(start(VICTIM, gpu_turns(0, 2), workload), workload, RUN_NS);
    run(start(NEIGHBOUR, gpu_turns(1, 2), workload), workload, RUN_NS);
    const struct gpui_report *report = report_of("shared", VICTIM);
    assert_near(report->alone_ns, alone_ns, 0.055);
    assert_between(share_blamed(&report->findings, CAUSE, NEIGHBOUR), 0.48, 0.56);
}

TEST(time_slice_gaps_are_priced_without_a_baseline) {
    expect_lone_step_predicted(short_kernels);
}

TEST(time_slice_straddling_is_priced_without_a_baseline) {
    expect_lone_step_predicted(medium_kernels);
}

TEST(time_slice_two_culprits_share_the_blame) {
    double slowdown = run_victim(short_kernels, gpu_turns(0, 3));
    run(start(NEIGHBOUR, gpu_turns(1, 3), short_kernels), short_kernels, RUN_NS);
    run(start(SECOND_NEIGHBOUR, gpu_turns(2, 3), short_kernels), short_kernels, RUN_NS);
    const struct gpui_comparison *comparison = comparison_of(VICTIM);
    assert_near(comparison->slowdown, slowdown, 0.02);
    assert_between(share_blamed(&comparison->findings, CAUSE, NEIGHBOUR), 0.45, 0.55);
    assert_between(share_blamed(&comparison->findings, CAUSE, SECOND_NEIGHBOUR), 0.45, 0.55);
}

// The long kernels' intervals cover the third job's turns too, though they did not run then.
TEST(time_slice_two_culprits_with_unlike_kernels_share_the_blame) {
    run_victim(short_kernels, gpu_turns(0, 3));
    run(start(NEIGHBOUR, gpu_turns(1, 3), short_kernels), short_kernels, RUN_NS);
    run(start(SECOND_NEIGHBOUR, gpu_turns(2, 3), long_kernels), long_kernels, RUN_NS);
    const struct gpui_comparison *comparison = comparison_of(VICTIM);
    assert_between(share_blamed(&comparison->findings, CAUSE, NEIGHBOUR), 0.42, 0.58);
    assert_between(share_blamed(&comparison->findings, CAUSE, SECOND_NEIGHBOUR), 0.42, 0.58);
}

// The slow half comes first, where it could be taken for warm-up.
TEST(time_slice_neighbour_for_half_the_run) {
    struct turns turns = gpu_turns(0, 2);
    turns.until_ns = START_NS + RUN_NS / 2;
    double slowdown = run_victim(short_kernels, turns);
    run(start(NEIGHBOUR, gpu_turns(1, 2), short_kernels), short_kernels, RUN_NS / 2);
    const struct gpui_comparison *comparison = comparison_of(VICTIM);
    assert_near(comparison->slowdown, slowdown, 0.05);
    assert_between(share_blamed(&comparison->findings, CAUSE, NEIGHBOUR), 0.9, 1.001);
}

// In the cases below the victim loses its turns to a process that is not traced.
static void expect_loss_without_culprit(void) {
    const struct gpui_comparison *comparison = comparison_of(VICTIM);
    assert_int_equal(comparison->verdict, GPUI_SLOWER);
    assert_int_equal(culprit_count(&comparison->findings), 0);
    assert_int_equal(culprit_count(&report_of("shared", VICTIM)->findings), 0);
}

TEST(time_slice_spares_a_neighbour_on_another_gpu) {
    run_victim(short_kernels, gpu_turns(0, 2));
    struct job_options options = {.run = "shared", .pid = NEIGHBOUR, .gpu = 1};
    run(job_start(options), short_kernels, RUN_NS);
    expect_loss_without_culprit();
}

TEST(time_slice_spares_a_process_of_another_boot) {
    run_victim(short_kernels, gpu_turns(0, 2));
    struct thread *thread = start(NEIGHBOUR, gpu_turns(1, 2), short_kernels);
    struct gpui_header *header = &thread->job->trace->header;
    snprintf(header->boot_id, sizeof header->boot_id, "second-boot");
    run(thread, short_kernels, RUN_NS);
    expect_loss_without_culprit();
}

TEST(time_slice_spares_a_neighbour_that_only_copies) {
    run_victim(short_kernels, gpu_turns(0, 2));
    struct thread *thread = start(NEIGHBOUR, (struct turns){0}, short_kernels);
    while (elapsed_ns(thread) < RUN_NS) {
        upload(thread, GPUI_MS);
        synchronize(thread);
    }
    job_finish(thread);
    expect_loss_without_culprit();
}

TEST(time_slice_spares_a_neighbour_that_works_afterwards) {
    run_victim(short_kernels, gpu_turns(0, 2));
    struct thread *thread = start(NEIGHBOUR, (struct turns){0}, short_kernels);
    sleep_for(thread, RUN_NS + 50 * GPUI_MS);
    run(thread, short_kernels, 2 * RUN_NS);
    expect_loss_without_culprit();
}

// The neighbour uses the GPU only while the victim has nothing that could run.
static void expect_idle_time_unblamed(void (*hold_up)(struct thread *, uint64_t), int launches) {
    struct thread *baseline = start(BASELINE, (struct turns){0}, short_kernels);
    struct thread *victim = start(VICTIM, (struct turns){0}, short_kernels);
    struct thread *neighbour = start(NEIGHBOUR, (struct turns){0}, short_kernels);
    while (elapsed_ns(victim) < RUN_NS) {
        wait_for_thread(neighbour, victim);
        plain_step(neighbour, "other", 1, 2700 * GPUI_US);
        hold_up(baseline, GPUI_MS);
        plain_step(baseline, "work", launches, 200 * GPUI_US);
        hold_up(victim, 3 * GPUI_MS);
        plain_step(victim, "work", launches, 200 * GPUI_US);
    }
    job_finish(baseline);
    job_finish(victim);
    job_finish(neighbour);
    expect_loss_without_culprit();
    assert_between(share_of(&comparison_of(VICTIM)->findings, CAUSE), 0, 0);
}

TEST(time_slice_is_not_work_held_behind_a_host_function) {
    expect_idle_time_unblamed(launch_host_function, 1);
}

TEST(time_slice_is_not_a_long_queue_held_behind_a_host_function) {
    expect_idle_time_unblamed(launch_host_function, 12);
}

TEST(time_slice_is_not_slower_host_work) {
    expect_idle_time_unblamed(compute, 1);
}

static void run_labelled(const char *name, uint32_t pid, const char *label, struct turns turns) {
    struct thread *thread = job_start(
        (struct job_options){.run = name, .pid = pid, .core = pid / BASELINE, .on_gpu = turns});
    struct gpui_header *header = &thread->job->trace->header;
    snprintf(header->label, sizeof header->label, "%s", label);
    run(thread, short_kernels, RUN_NS);
}

TEST(time_slice_spares_a_sibling_that_was_in_the_baseline_too) {
    run_labelled("alone", BASELINE, "job", gpu_turns(0, 2));
    run_labelled("alone", BASELINE + 1, "sibling", gpu_turns(1, 2));
    run_labelled("shared", VICTIM, "job", gpu_turns(0, 3));
    run_labelled("shared", NEIGHBOUR, "sibling", gpu_turns(1, 3));
    run_labelled("shared", SECOND_NEIGHBOUR, "intruder", gpu_turns(2, 3));
    gpui_pairs pairs = gpui_pair_processes(scan_run("alone"), scan_run("shared"));
    assert_int_equal(pairs.count, 2);
    struct gpui_pair pair = pairs.items[pairs.items[0].shared->process->header.pid != VICTIM];
    free(pairs.items);
    struct gpui_comparison comparison = gpui_compare(pair, reporter_of(open_run("shared"), NULL));
    assert_between(share_blamed(&comparison.findings, CAUSE, SECOND_NEIGHBOUR), 0.9, 1.001);
    assert_between(share_blamed(&comparison.findings, CAUSE, NEIGHBOUR), 0, 0.05);
    gpui_comparison_free(&comparison);
}

TEST(time_slice_is_found_though_the_baseline_paused_once) {
    struct thread *thread = start(BASELINE, (struct turns){0}, medium_kernels);
    for (int step = 0; step < 200; step++) {
        sleep_for(thread, step == 150 ? 400 * GPUI_MS : 0);
        plain_step(thread, "work", medium_kernels.launches, medium_kernels.kernel_ns);
    }
    job_finish(thread);
    run(start(VICTIM, gpu_turns(0, 2), medium_kernels), medium_kernels, RUN_NS);
    run(start(NEIGHBOUR, gpu_turns(1, 2), medium_kernels), medium_kernels, RUN_NS);
    const struct gpui_comparison *comparison = comparison_of(VICTIM);
    assert_int_equal(comparison->verdict, GPUI_SLOWER);
    assert_between(share_blamed(&comparison->findings, CAUSE, NEIGHBOUR), 0.9, 1.001);
}

TEST(time_slice_is_not_charged_for_extra_kernels) {
    const struct workload more = {6, medium_kernels.kernel_ns, false};
    double alone_ns =
        run(start(BASELINE, (struct turns){0}, medium_kernels), medium_kernels, RUN_NS);
    double shared_ns = run(start(VICTIM, gpu_turns(0, 2), more), more, RUN_NS);
    run(start(NEIGHBOUR, gpu_turns(1, 2), medium_kernels), medium_kernels, RUN_NS);
    assert_near(lost_to_ns(&comparison_of(VICTIM)->findings, CAUSE), shared_ns - alone_ns * 6 / 4,
                0.05);
}

TEST(time_slice_is_not_hidden_by_a_copy_on_another_stream) {
    for (uint32_t pid = BASELINE; pid <= VICTIM; pid += VICTIM - BASELINE) {
        struct thread *thread =
            start(pid, pid == VICTIM ? gpu_turns(0, 2) : (struct turns){0}, short_kernels);
        while (elapsed_ns(thread) < RUN_NS) {
            thread->stream = 1;
            upload(thread, 1800 * GPUI_US);
            thread->stream = 0;
            plain_step(thread, "work", short_kernels.launches, short_kernels.kernel_ns);
        }
        job_finish(thread);
    }
    run(start(NEIGHBOUR, gpu_turns(1, 2), short_kernels), short_kernels, RUN_NS);
    assert_between(share_blamed(&comparison_of(VICTIM)->findings, CAUSE, NEIGHBOUR), 0.9, 1.001);
}
