// Each kind of time lands in its own bucket, and the buckets sum to the wall time.
#include "tests/unit/support/answers.h"
#include "tests/unit/support/job.h"

enum {
    PID = 100,
    STEPS = 400,
};

static struct thread *start(struct job_options options) {
    options.run = "run";
    options.pid = PID;
    return job_start(options);
}

static const struct gpui_ledger *finish(struct thread *thread) {
    uint64_t step_ns = job_finish(thread) / STEPS;
    const struct gpui_ledger *ledger = &report_of("run", PID)->ledger;
    double sum_ns = 0;
    for (int bucket = 0; bucket < GPUI_BUCKETS; bucket++) {
        assert_between(ledger->sums.bucket_ns[bucket], 0, ledger->steps->steady_ns);
        sum_ns += ledger->sums.bucket_ns[bucket];
    }
    assert_near(sum_ns, ledger->steps->steady_ns, 1e-9);
    assert_near(gpui_step_ns(ledger), step_ns, 0.01);
    return ledger;
}

static double step_part_ns(const struct gpui_ledger *ledger, enum gpui_bucket bucket) {
    return gpui_per_step(ledger, ledger->sums.bucket_ns[bucket]);
}

static const struct gpui_ledger *run_mixed_steps(struct job_options options) {
    struct thread *thread = start(options);
    for (int step = 0; step < STEPS; step++) {
        sleep_for(thread, 2300 * GPUI_US);
        compute(thread, 1500 * GPUI_US);
        allocate(thread, 700 * GPUI_US);
        upload(thread, 400 * GPUI_US);
        plain_step(thread, "work", 2, 600 * GPUI_US);
    }
    return finish(thread);
}

TEST(ledger_has_exact_gpu_and_call_times) {
    const struct gpui_ledger *ledger = run_mixed_steps((struct job_options){0});
    assert_false(ledger->coarse);
    assert_near(step_part_ns(ledger, GPUI_BUCKET_KERNEL), 1200 * GPUI_US, 1e-9);
    assert_near(step_part_ns(ledger, GPUI_BUCKET_COPY), 400 * GPUI_US, 1e-9);
    assert_near(step_part_ns(ledger, GPUI_BUCKET_QUEUED), LATENCY_NS, 1e-9);
    assert_near(step_part_ns(ledger, GPUI_BUCKET_IN_CALL), 700 * GPUI_US + CALL_NS + LATENCY_NS,
                0.001);
    assert_between(step_part_ns(ledger, GPUI_BUCKET_GPU_WAIT), 0, 0);
}

TEST(ledger_tells_work_from_sleep) {
    const struct gpui_ledger *ledger = run_mixed_steps((struct job_options){0});
    assert_near(step_part_ns(ledger, GPUI_BUCKET_ON_CORE), 1500 * GPUI_US, 0.02);
    assert_near(step_part_ns(ledger, GPUI_BUCKET_ASLEEP), 2300 * GPUI_US, 0.02);
    assert_between(step_part_ns(ledger, GPUI_BUCKET_RUNNABLE), 0, 0);
    assert_between(step_part_ns(ledger, GPUI_BUCKET_UNSAMPLED), 0, 0);
}

TEST(ledger_does_not_guess_unsampled_states) {
    const struct gpui_ledger *ledger = run_mixed_steps((struct job_options){.unsampled = true});
    assert_near(step_part_ns(ledger, GPUI_BUCKET_UNSAMPLED), 3800 * GPUI_US, 0.001);
}

TEST(ledger_at_the_light_level_has_waits_for_gpu_times) {
    const struct gpui_ledger *ledger = run_mixed_steps((struct job_options){.light = true});
    assert_true(ledger->coarse);
    assert_near(step_part_ns(ledger, GPUI_BUCKET_GPU_WAIT), 1600 * GPUI_US, 0.01);
    assert_near(step_part_ns(ledger, GPUI_BUCKET_IN_CALL), 700 * GPUI_US + 3 * CALL_NS, 0.001);
    assert_near(step_part_ns(ledger, GPUI_BUCKET_ASLEEP), 2300 * GPUI_US, 0.02);
    assert_between(step_part_ns(ledger, GPUI_BUCKET_KERNEL), 0, 0);
}

TEST(ledger_has_time_without_a_core_as_runnable) {
    struct thread *thread = start((struct job_options){.on_core = core_turns(0, 3)});
    for (int step = 0; step < STEPS; step++) {
        compute(thread, 5 * GPUI_MS);
        plain_step(thread, "work", 1, 20 * GPUI_US);
    }
    const struct gpui_ledger *ledger = finish(thread);
    assert_near(step_part_ns(ledger, GPUI_BUCKET_ON_CORE), 5 * GPUI_MS, 0.02);
    assert_near(step_part_ns(ledger, GPUI_BUCKET_RUNNABLE), 10 * GPUI_MS, 0.02);
}

TEST(ledger_has_work_that_waits_for_its_turn_as_queued) {
    struct thread *thread = start((struct job_options){.on_gpu = gpu_turns(0, 2)});
    for (int step = 0; step < STEPS; step++) {
        plain_step(thread, "work", 100, 20 * GPUI_US);
    }
    const struct gpui_ledger *ledger = finish(thread);
    assert_near(step_part_ns(ledger, GPUI_BUCKET_KERNEL), 2 * GPUI_MS, 0.01);
    assert_near(step_part_ns(ledger, GPUI_BUCKET_QUEUED), gpui_step_ns(ledger) - 2 * GPUI_MS, 0.01);
}

TEST(ledger_leaves_out_host_work_behind_a_kernel) {
    struct thread *thread = start((struct job_options){0});
    for (int step = 0; step < STEPS; step++) {
        launch(thread, "work", 3 * GPUI_MS);
        compute(thread, 2 * GPUI_MS);
        synchronize(thread);
    }
    const struct gpui_ledger *ledger = finish(thread);
    assert_near(step_part_ns(ledger, GPUI_BUCKET_KERNEL), 3 * GPUI_MS, 1e-9);
    assert_between(step_part_ns(ledger, GPUI_BUCKET_ON_CORE), 0, GPUI_US);
}

TEST(ledger_counts_overlapping_streams_once) {
    struct thread *thread = start((struct job_options){0});
    for (int step = 0; step < STEPS; step++) {
        thread->stream = 0;
        launch(thread, "left", GPUI_MS);
        thread->stream = 1;
        plain_step(thread, "right", 1, GPUI_MS);
    }
    assert_near(step_part_ns(finish(thread), GPUI_BUCKET_KERNEL), GPUI_MS + CALL_NS, 1e-9);
}

TEST(ledger_does_not_call_work_behind_a_host_function_queued) {
    struct thread *thread = start((struct job_options){0});
    for (int step = 0; step < STEPS; step++) {
        launch_host_function(thread, 2 * GPUI_MS);
        plain_step(thread, "work", 1, GPUI_MS);
    }
    assert_between(step_part_ns(finish(thread), GPUI_BUCKET_QUEUED), 0, LATENCY_NS);
}

TEST(ledger_follows_a_step_from_thread_to_thread) {
    struct thread *forward = start((struct job_options){0});
    struct thread *backward = job_add_thread(forward, 1, 0);
    for (int step = 0; step < STEPS; step++) {
        compute(forward, GPUI_MS);
        launch(forward, "forward", 10 * GPUI_US);
        wait_for_thread(backward, forward);
        compute(backward, 2 * GPUI_MS);
        launch(backward, "backward", 10 * GPUI_US);
        wait_for_thread(forward, backward);
        synchronize(forward);
    }
    assert_near(step_part_ns(finish(forward), GPUI_BUCKET_ON_CORE), 3 * GPUI_MS, 0.02);
}
