// The step is found in the shapes that real programs have, and timed as they would time it.
#include "tests/unit/support/answers.h"
#include "tests/unit/support/job.h"

#define KERNEL_NS (500 * GPUI_US)

enum {
    PID = 100,
    STEPS = 200,
};

static struct thread *start(bool light) {
    return job_start((struct job_options){.run = "run", .pid = PID, .light = light});
}

// Returns the time that it took.
static uint64_t training_step(struct thread *thread) {
    uint64_t start_ns = thread->now_ns;
    upload(thread, 100 * GPUI_US);
    launch(thread, "forward", KERNEL_NS);
    launch(thread, "backward", 2 * KERNEL_NS);
    launch(thread, "update", KERNEL_NS);
    synchronize(thread);
    return thread->now_ns - start_ns;
}

static uint64_t train(struct thread *thread, int steps) {
    uint64_t step_ns = 0;
    for (int step = 0; step < steps; step++) {
        step_ns = training_step(thread);
    }
    return step_ns;
}

static void expect_step_time(uint64_t step_ns, double tolerance) {
    const struct gpui_steps *steps = steps_of("run", PID);
    assert_true(gpui_has_period(steps));
    assert_near((double)steps->steady_ns / (double)steps->steady_count, step_ns, tolerance);
}

// The first and the last step have only one neighbour, and so may go uncounted.
static void expect_steps(uint64_t count, uint64_t step_ns, double tolerance) {
    expect_step_time(step_ns, tolerance);
    const struct gpui_steps *steps = steps_of("run", PID);
    assert_between(steps->count, count - 2, count + 1);
    assert_between(steps->steady_count, 0.5 * (double)count, count);
}

// For a job whose steps are alike, and which does nothing else.
static void finish_and_expect_steps(struct thread *thread, double tolerance) {
    expect_steps(STEPS, job_finish(thread) / STEPS, tolerance);
}

TEST(step_of_one_kernel_and_a_sync) {
    struct thread *thread = start(false);
    for (int step = 0; step < STEPS; step++) {
        plain_step(thread, "work", 1, KERNEL_NS);
    }
    job_finish(thread);
    expect_steps(STEPS, KERNEL_NS + ROUND_TRIP_NS, 1e-9);
}

TEST(step_of_a_hundred_equal_kernels_and_a_sync) {
    struct thread *thread = start(false);
    for (int step = 0; step < STEPS; step++) {
        plain_step(thread, "work", 100, 20 * GPUI_US);
    }
    job_finish(thread);
    expect_steps(STEPS, 2 * GPUI_MS + ROUND_TRIP_NS, 1e-9);
}

TEST(step_at_the_light_level) {
    struct thread *thread = start(true);
    train(thread, STEPS);
    finish_and_expect_steps(thread, 1e-9);
}

TEST(step_with_two_syncs) {
    struct thread *thread = start(false);
    for (int step = 0; step < STEPS; step++) {
        plain_step(thread, "forward", 5, KERNEL_NS);
        plain_step(thread, "backward", 5, 2 * KERNEL_NS);
    }
    finish_and_expect_steps(thread, 1e-9);
}

TEST(step_with_two_syncs_and_one_kernel_name) {
    struct thread *thread = start(false);
    for (int step = 0; step < STEPS; step++) {
        plain_step(thread, "work", 3, KERNEL_NS);
        plain_step(thread, "work", 7, KERNEL_NS);
    }
    finish_and_expect_steps(thread, 1e-9);
}

TEST(step_that_ends_in_a_blocking_copy) {
    struct thread *thread = start(false);
    for (int step = 0; step < STEPS; step++) {
        launch(thread, "forward", KERNEL_NS);
        launch(thread, "loss", KERNEL_NS);
        download(thread, 10 * GPUI_US);
    }
    finish_and_expect_steps(thread, 1e-9);
}

TEST(step_of_copies_alone) {
    struct thread *thread = start(false);
    for (int step = 0; step < STEPS; step++) {
        upload(thread, GPUI_MS);
        synchronize(thread);
    }
    finish_and_expect_steps(thread, 1e-9);
}

static struct thread *run_nested_loops(bool layers_wait) {
    struct thread *thread = start(false);
    for (int step = 0; step < STEPS; step++) {
        launch(thread, "embed", KERNEL_NS);
        for (int layer = 0; layer < 12; layer++) {
            launch(thread, "attend", 100 * GPUI_US);
            launch(thread, "project", 100 * GPUI_US);
            if (layers_wait) {
                synchronize(thread);
            }
        }
        plain_step(thread, "update", 1, KERNEL_NS);
    }
    return thread;
}

TEST(step_is_the_outer_of_nested_loops) {
    finish_and_expect_steps(run_nested_loops(false), 1e-9);
}

TEST(step_is_not_a_layer_of_many_kernels_that_never_waits) {
    struct thread *thread = start(false);
    for (int step = 0; step < STEPS; step++) {
        for (int layer = 0; layer < 12; layer++) {
            launch(thread, "norm", 20 * GPUI_US);
            for (int part = 0; part < 9; part++) {
                launch(thread, "multiply", 20 * GPUI_US);
            }
        }
        plain_step(thread, "update", 1, KERNEL_NS);
    }
    finish_and_expect_steps(thread, 1e-9);
}

TEST(step_of_a_run_that_is_hardly_longer_than_its_start_up) {
    static const int launches[] = {1, 2, 4, 8, 20, 20, 20, 20};
    struct thread *thread = start(false);
    for (size_t i = 0; i < GPUI_COUNT_OF(launches); i++) {
        plain_step(thread, "work", launches[i], KERNEL_NS);
    }
    job_finish(thread);
    expect_step_time(20 * KERNEL_NS + ROUND_TRIP_NS, 1e-9);
}

// By their calls, layers that each wait are steps with an evaluation after every twelfth.
TEST(step_of_nested_loops_that_both_wait_is_flagged_and_can_be_named) {
    job_finish(run_nested_loops(true));
    assert_true(has_note(notes_of(report_of("run", PID)), "steps-left-out"));
    const gpui_processes *run = open_run("run");
    struct gpui_reporter *reporter = reporter_of(run, "update");
    struct gpui_report named = gpui_make_report(reporter, reporter->jobs->job_processes.items);
    assert_int_equal(named.ledger.steps->count, STEPS);
    assert_false(has_note(notes_of(&named), "steps-left-out"));
    gpui_report_free(&named);
}

TEST(step_time_leaves_out_evaluation) {
    struct thread *thread = start(false);
    uint64_t step_ns = 0;
    for (int epoch = 0; epoch < 8; epoch++) {
        step_ns = train(thread, 50);
        for (int batch = 0; batch < 10; batch++) {
            launch(thread, "forward", KERNEL_NS);
            plain_step(thread, "accuracy", 1, 4 * KERNEL_NS);
        }
    }
    job_finish(thread);
    expect_step_time(step_ns, 0.01);
}

TEST(step_survives_logging_now_and_then) {
    struct thread *thread = start(false);
    for (int step = 1; step <= STEPS; step++) {
        training_step(thread);
        if (step % 20 == 0) {
            launch(thread, "norm", 10 * GPUI_US);
            download(thread, 10 * GPUI_US);
        }
    }
    finish_and_expect_steps(thread, 0.01);
}

TEST(step_time_leaves_out_warm_up) {
    struct thread *thread = start(false);
    for (int step = 0; step < 5; step++) {
        training_step(thread);
        compute(thread, 80 * GPUI_MS);
    }
    uint64_t step_ns = train(thread, STEPS - 5);
    job_finish(thread);
    expect_steps(STEPS, step_ns, 0.01);
}

TEST(step_time_leaves_out_set_up_and_a_pause) {
    struct thread *thread = start(false);
    allocate(thread, 50 * GPUI_MS);
    plain_step(thread, "fill", 30, KERNEL_NS);
    sleep_for(thread, 3 * GPUI_SECOND);
    uint64_t step_ns = train(thread, STEPS);
    job_finish(thread);
    expect_steps(STEPS, step_ns, 0.01);
}

TEST(step_time_leaves_out_a_pause_after_self_test_steps) {
    struct thread *thread = start(false);
    train(thread, 20);
    sleep_for(thread, 3 * GPUI_SECOND);
    uint64_t step_ns = train(thread, STEPS - 20);
    job_finish(thread);
    expect_steps(STEPS, step_ns, 0.01);
}

TEST(step_time_keeps_a_brief_stall_early_in_a_short_run) {
    struct thread *thread = start(false);
    for (int step = 0; step < 25; step++) {
        training_step(thread);
        sleep_for(thread, step == 5 ? 12 * GPUI_MS : 0);
    }
    expect_steps(25, job_finish(thread) / 25, 0.03);
}

TEST(step_time_keeps_a_slow_stretch_early_in_a_long_run) {
    struct thread *thread = start(false);
    for (int step = 0; step < 10 * STEPS; step++) {
        training_step(thread);
        compute(thread, step >= 50 && step < 150 ? 4 * GPUI_MS : 0);
    }
    expect_steps(10 * STEPS, job_finish(thread) / (10 * STEPS), 0.01);
}

TEST(step_time_keeps_an_early_wait_for_the_gpu) {
    struct thread *thread = start(false);
    for (int step = 0; step < STEPS; step++) {
        plain_step(thread, "work", 1, step == 40 ? 100 * GPUI_MS : KERNEL_NS);
    }
    finish_and_expect_steps(thread, 0.01);
}

TEST(step_of_allocations_alone) {
    struct thread *thread = start(false);
    for (int step = 0; step < STEPS; step++) {
        allocate(thread, GPUI_MS);
    }
    finish_and_expect_steps(thread, 1e-9);
}

TEST(step_time_keeps_stalls_that_recur) {
    struct thread *thread = start(false);
    for (int step = 0; step < STEPS; step++) {
        training_step(thread);
        sleep_for(thread, step % 10 == 5 ? 20 * GPUI_MS : 0);
    }
    finish_and_expect_steps(thread, 0.05);
}

TEST(step_ignores_a_prefetch_thread) {
    struct thread *thread = start(false);
    struct thread *prefetcher = job_add_thread(thread, 1, 1);
    train(thread, STEPS);
    while (prefetcher->now_ns < thread->now_ns) {
        sleep_for(prefetcher, unit_random(3 * GPUI_MS));
        upload(prefetcher, 200 * GPUI_US);
        synchronize(prefetcher);
    }
    finish_and_expect_steps(thread, 0.01);
}

TEST(a_prefetch_threads_waits_are_not_the_steps_at_the_light_level) {
    struct thread *thread = start(true);
    struct thread *prefetcher = job_add_thread(thread, 1, 1);
    for (int step = 0; step < STEPS; step++) {
        wait_for_thread(prefetcher, thread);
        upload(prefetcher, 4 * GPUI_MS);
        synchronize(prefetcher);
        compute(thread, 5 * GPUI_MS);
        plain_step(thread, "work", 30, GPUI_US);
    }
    job_finish(thread);
    const struct gpui_ledger *ledger = &report_of("run", PID)->ledger;
    assert_between(ledger->sums.bucket_ns[GPUI_BUCKET_GPU_WAIT] / ledger->sums.time_ns, 0, 0.01);
}

TEST(step_spans_forward_and_backward_threads) {
    struct thread *forward = start(false);
    struct thread *backward = job_add_thread(forward, 1, 0);
    for (int step = 0; step < STEPS; step++) {
        for (int layer = 0; layer < 10; layer++) {
            launch(forward, "forward", 50 * GPUI_US);
        }
        wait_for_thread(backward, forward);
        for (int layer = 0; layer < 20; layer++) {
            launch(backward, "backward", 50 * GPUI_US);
        }
        wait_for_thread(forward, backward);
        plain_step(forward, "update", 1, KERNEL_NS);
    }
    finish_and_expect_steps(forward, 1e-9);
}

static void run_varying_steps(uint64_t fewest, uint64_t most, double tolerance) {
    struct thread *thread = start(false);
    for (int step = 0; step < STEPS; step++) {
        launch(thread, "embed", KERNEL_NS);
        for (uint64_t left = fewest + unit_random(most - fewest + 1); left; left--) {
            launch(thread, "token", 100 * GPUI_US);
        }
        plain_step(thread, "update", 1, KERNEL_NS);
    }
    finish_and_expect_steps(thread, tolerance);
}

TEST(step_whose_launch_count_varies_a_little) {
    run_varying_steps(48, 52, 0.01);
}

TEST(step_whose_launch_count_varies_widely) {
    run_varying_steps(10, 90, 0.05);
}

TEST(step_that_ends_in_polling) {
    struct thread *thread = start(false);
    for (int step = 0; step < STEPS; step++) {
        for (int i = 0; i < 10; i++) {
            launch(thread, "work", 100 * GPUI_US);
        }
        compute(thread, unit_random(1200 * GPUI_US)); // now and then the first poll succeeds
        poll_until_done(thread);
    }
    finish_and_expect_steps(thread, 0.01);
}

static void run_without_waiting(bool light, uint64_t steps, bool final_sync) {
    struct thread *thread = start(light);
    for (uint64_t step = 0; step < steps; step++) {
        launch(thread, "forward", KERNEL_NS);
        launch(thread, "backward", KERNEL_NS);
    }
    if (final_sync) {
        synchronize(thread);
    }
    job_finish(thread);
    expect_steps(steps, 2 * KERNEL_NS, 0.02);
}

TEST(step_is_the_gpus_when_the_host_runs_ahead) {
    run_without_waiting(false, STEPS, true);
}

TEST(step_is_the_gpus_when_the_host_runs_ahead_at_the_light_level) {
    run_without_waiting(true, STEPS, true);
}

TEST(step_is_the_gpus_when_a_full_queue_paces_the_host) {
    run_without_waiting(false, 2000, false);
}

TEST(step_is_the_gpus_when_a_full_queue_paces_the_host_at_the_light_level) {
    run_without_waiting(true, 2000, false);
}

static void expect_no_step_after(int set_up_rounds) {
    struct thread *thread = start(false);
    for (int i = 0; i < set_up_rounds; i++) {
        plain_step(thread, "fill", 1, KERNEL_NS);
    }
    for (int i = 0; i < STEPS; i++) {
        char kernel[32];
        snprintf(kernel, sizeof kernel, "kernel_%d", i);
        launch(thread, kernel, KERNEL_NS);
    }
    synchronize(thread);
    job_finish(thread);
    const struct gpui_report *report = report_of("run", PID);
    assert_false(gpui_has_period(report->ledger.steps));
    assert_true(has_note(notes_of(report), "no-step"));
}

TEST(no_step_in_calls_that_never_repeat) {
    expect_no_step_after(0);
}

TEST(no_step_where_only_the_set_up_repeats) {
    expect_no_step_after(STEPS / 5);
}

TEST(no_step_in_calls_of_random_order) {
    struct thread *thread = start(false);
    for (int i = 0; i < 4000; i++) {
        char kernel[32];
        snprintf(kernel, sizeof kernel, "kernel_%u", (unsigned)unit_random(40));
        launch(thread, kernel, KERNEL_NS);
    }
    synchronize(thread);
    job_finish(thread);
    assert_false(gpui_has_period(steps_of("run", PID)));
}

TEST(no_step_without_gpu_work) {
    struct thread *thread = start(false);
    allocate(thread, GPUI_MS);
    job_finish(thread);
    const struct gpui_steps *steps = steps_of("run", PID);
    assert_int_equal(steps->count, 0);
    assert_int_equal(steps->steady_count, 0);
}
