// Runs are compared by the step, whatever their lengths, and noise is no finding.
#include "tests/unit/support/answers.h"
#include "tests/unit/support/job.h"

enum {
    PID = 100
};

struct program {
    int steps;
    uint64_t kernel_ns;
    uint64_t jitter_ns;
    int evaluate_every;
    uint64_t evaluation_delay_ns;
    int pause_at_step;
    bool light;
};

static void run(const char *name, struct program program) {
    struct thread *thread =
        job_start((struct job_options){.run = name, .pid = PID, .light = program.light});
    allocate(thread, 100 * GPUI_MS);
    for (int step = 1; step <= program.steps; step++) {
        compute(thread, (step < 4 ? 40 : 1) * GPUI_MS + unit_random(program.jitter_ns + 1));
        launch(thread, "forward", program.kernel_ns);
        plain_step(thread, "backward", 2, program.kernel_ns);
        if (program.evaluate_every && step % program.evaluate_every == 0) {
            sleep_for(thread, program.evaluation_delay_ns);
            plain_step(thread, "accuracy", 40, program.kernel_ns);
        }
        sleep_for(thread, step == program.pause_at_step ? 30 * GPUI_MS : 0);
    }
    job_finish(thread);
}

static void expect_equal_at_any_length(struct program program, double tolerance) {
    program.kernel_ns = GPUI_MS;
    program.steps = 150;
    run("alone", program);
    program.steps = 1230;
    run("shared", program);
    const struct gpui_comparison *comparison = comparison_of(PID);
    assert_near(comparison->slowdown, 1, tolerance);
    assert_int_equal(comparison->verdict, GPUI_SAME_SPEED);
    assert_int_equal(comparison->findings.count, 0);
    assert_int_equal(report_of("shared", PID)->findings.count, 0);
}

TEST(runs_of_different_lengths_are_equal) {
    expect_equal_at_any_length((struct program){0}, 0.001);
}

TEST(runs_of_different_lengths_are_equal_at_the_light_level) {
    expect_equal_at_any_length((struct program){.light = true}, 0.001);
}

TEST(noisy_runs_of_different_lengths_are_equal) {
    expect_equal_at_any_length((struct program){.jitter_ns = 4 * GPUI_MS}, 0.05);
}

TEST(runs_are_equal_though_only_the_longer_gets_to_evaluate) {
    expect_equal_at_any_length((struct program){.evaluate_every = 200}, 0.01);
}

TEST(slower_kernels_with_no_neighbour_have_no_culprit) {
    run("alone", (struct program){.steps = 200, .kernel_ns = GPUI_MS});
    run("shared", (struct program){.steps = 300, .kernel_ns = 2 * GPUI_MS});
    const struct gpui_comparison *comparison = comparison_of(PID);
    assert_int_equal(comparison->verdict, GPUI_SLOWER);
    assert_near(comparison->slowdown, 7.0 / 4, 0.01);
    assert_near(comparison->kernel_mean_change, 1, 0.001);
    assert_int_equal(culprit_count(&comparison->findings), 0);
}

TEST(a_faster_run_has_no_finding) {
    run("alone", (struct program){.steps = 200, .kernel_ns = 2 * GPUI_MS});
    run("shared", (struct program){.steps = 200, .kernel_ns = GPUI_MS});
    const struct gpui_comparison *comparison = comparison_of(PID);
    assert_int_equal(comparison->verdict, GPUI_FASTER);
    assert_int_equal(comparison->findings.count, 0);
}

TEST(runs_at_different_levels_are_compared_with_a_note) {
    run("alone", (struct program){.steps = 200, .kernel_ns = GPUI_MS});
    run("shared", (struct program){.steps = 200, .kernel_ns = GPUI_MS, .light = true});
    const struct gpui_comparison *comparison = comparison_of(PID);
    assert_near(comparison->slowdown, 1, 0.001);
    assert_false(comparison->kernels_compared);
    assert_true(has_note(notes_of(comparison), "different-levels"));
}

TEST(a_run_with_no_work_is_unmeasured) {
    run("alone", (struct program){.steps = 200, .kernel_ns = GPUI_MS});
    run("shared", (struct program){0});
    const struct gpui_comparison *comparison = comparison_of(PID);
    assert_int_equal(comparison->verdict, GPUI_UNMEASURED);
    assert_int_equal(comparison->findings.count, 0);
}

TEST(a_loss_in_evaluations_alone_shows_in_the_overall_slowdown) {
    struct program program = {.steps = 200, .kernel_ns = GPUI_MS, .evaluate_every = 20};
    run("alone", program);
    program.steps = 600;
    program.evaluation_delay_ns = 120 * GPUI_MS; // as long as 20 steps and their evaluation
    run("shared", program);
    const struct gpui_comparison *comparison = comparison_of(PID);
    assert_near(comparison->slowdown, 1, 0.01);
    assert_near(gpui_worst_slowdown(comparison), 2, 0.05);
}

TEST(a_difference_within_the_noise_is_not_called_equal_or_slower) {
    struct program program = {.steps = 20, .kernel_ns = GPUI_MS};
    run("alone", program);
    program.pause_at_step = 15;
    run("shared", program);
    const struct gpui_comparison *comparison = comparison_of(PID);
    assert_between(comparison->slowdown, 1.2, 2);
    assert_int_equal(comparison->verdict, GPUI_WITHIN_NOISE);
}

TEST(a_small_loss_in_evaluations_leaves_the_slowdown_of_the_steps) {
    struct program program = {.steps = 200, .kernel_ns = GPUI_MS, .evaluate_every = 20};
    run("alone", program);
    program.evaluation_delay_ns = 6 * GPUI_MS;
    run("shared", program);
    const struct gpui_comparison *comparison = comparison_of(PID);
    assert_near(comparison->overall_slowdown, 1.05, 0.01);
    assert_near(gpui_worst_slowdown(comparison), 1, 0.01);
}
