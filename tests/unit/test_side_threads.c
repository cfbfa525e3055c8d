// One of the job's own threads can hold its steps up on the link, or in the driver.
#include "tests/unit/support/scenario.h"
#include "tests/unit/support/spend.h"

#define KERNEL_NS (2 * GPUI_MS)
#define HOLD_NS (9 * GPUI_MS)

enum {
    STEPS_PER_HOLD = 6
};

// Returns the true slowdown. The other thread acts just before some steps.
static double run_beside(void (*act)(struct thread *, uint64_t), unsigned stream, bool holds_driver,
                         uint64_t compute_ns) {
    struct thread *thread = job_start(victim_on(&quiet_host));
    struct thread *side = job_add_thread(thread, 3, stream);
    side->call_stack = "save /w/job.py:40";
    side->copy_bytes = 20 * HOLD_NS; // at 20 GB/s
    double work_ns = 0;
    for (int step = 0; elapsed_ns(thread) < RUN_NS; step++) {
        compute(thread, compute_ns);
        if (step % STEPS_PER_HOLD == 1) {
            wait_for_thread(side, thread);
            act(side, HOLD_NS);
        }
        launch_held_up(thread, holds_driver ? side->now_ns : 0, KERNEL_NS);
        synchronize(thread);
        work_ns += (double)(compute_ns + KERNEL_NS + ROUND_TRIP_NS);
    }
    return (double)job_finish(thread) / work_ns;
}

static void expect_thread(const char *cause, double truth) {
    const struct gpui_report *report = report_of("shared", VICTIM);
    assert_near(slowdown_of(report), truth, 0.04);
    const struct gpui_finding *finding = sole_finding(&report->findings, cause, 0.3);
    assert_culprit(finding, VICTIM);
    assert_int_equal(finding->culprits.items->host_process->tid, VICTIM + 1);
    assert_says(words_of(finding)->evidence, "at job.py:40, in save");
    assert_null(words_of(finding)->action);
    run_steps(alone_on(&quiet_host), (struct step){.kernel_ns = KERNEL_NS});
    finding = sole_finding(&comparison_of(VICTIM)->findings, cause, 0.9);
    assert_int_equal(finding->culprits.items->host_process->tid, VICTIM + 1);
}

TEST(a_download_on_the_steps_stream_is_its_threads_doing) {
    expect_thread("copy-contention", run_beside(download, 0, false, 0));
}

TEST(a_download_on_a_stream_of_its_own_costs_nothing) {
    run_beside(download, 1, false, GPUI_MS);
    assert_no_finding(&report_of("shared", VICTIM)->findings);
}

TEST(a_prefetchers_upload_is_the_jobs_own_work) {
    run_beside(upload, 0, false, 0);
    assert_no_finding(&report_of("shared", VICTIM)->findings);
}

TEST(a_download_is_its_threads_doing_with_no_gpu_times_too) {
    double truth = run_beside(download, 0, false, 0);
    spend("shared", (struct thinning){0});
    expect_thread("copy-contention", truth);
}

TEST(with_no_gpu_times_a_download_on_a_stream_of_its_own_costs_nothing) {
    run_beside(download, 1, false, GPUI_MS);
    spend("shared", (struct thinning){0});
    assert_no_finding(&report_of("shared", VICTIM)->findings);
}

static void upload_and_wait(struct thread *thread, uint64_t work_ns) {
    upload(thread, work_ns);
    synchronize(thread);
}

TEST(with_no_gpu_times_a_prefetchers_upload_is_the_jobs_own_work) {
    run_beside(upload_and_wait, 0, false, 0);
    spend("shared", (struct thinning){0});
    assert_no_finding(&report_of("shared", VICTIM)->findings);
}

// Its steps vary, and so are often slower than their fastest while the thread downloads.
static void expect_harmless_downloads(unsigned ordinal) {
    struct job_options options = victim_on(&quiet_host);
    options.sees_next_gpu = true;
    struct thread *thread = job_start(options);
    struct thread *side = job_add_thread(thread, 3, 1);
    side->ordinal = ordinal;
    side->copy_bytes = 10 * GPUI_MS;
    while (elapsed_ns(thread) < RUN_NS) {
        plain_step(thread, "work", 20, (1000 + unit_random(1000)) * GPUI_US);
        while (side->now_ns < thread->now_ns) {
            download(side, GPUI_MS / 2);
            compute(side, GPUI_MS / 8);
        }
    }
    job_finish(thread);
    spend("shared", (struct thinning){.opening = 0.2});
    assert_no_finding(&report_of("shared", VICTIM)->findings);
}

TEST(uneven_steps_are_not_put_down_to_downloads_on_another_stream) {
    expect_harmless_downloads(0);
}

TEST(nor_to_those_from_another_gpu) {
    expect_harmless_downloads(1);
}

TEST(a_steps_slow_upload_does_not_queue_behind_those_to_another_gpu) {
    struct job_options options = victim_on(&quiet_host);
    options.sees_next_gpu = true;
    struct thread *thread = job_start(options);
    struct thread *side = job_add_thread(thread, 3, 1);
    side->ordinal = 1;
    side->copy_bytes = 25 * HOLD_NS;
    thread->copy_bytes = 8 * KERNEL_NS;
    while (elapsed_ns(thread) < RUN_NS) {
        upload_and_wait(thread, KERNEL_NS);
        plain_step(thread, "work", 20, KERNEL_NS / 20);
        while (side->now_ns < thread->now_ns) {
            upload_and_wait(side, HOLD_NS);
        }
    }
    job_finish(thread);
    spend("shared", (struct thinning){0});
    assert_no_finding(&report_of("shared", VICTIM)->findings);
}

TEST(a_thread_that_holds_the_driver_is_a_culprit) {
    expect_thread("driver-lock", run_beside(allocate, 1, true, 0));
}

TEST(one_that_allocates_while_launches_go_through_is_none) {
    run_beside(allocate, 1, false, GPUI_MS);
    assert_no_finding(&report_of("shared", VICTIM)->findings);
}
