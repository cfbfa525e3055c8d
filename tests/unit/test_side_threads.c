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
    const struct gpui_loss *loss = &report->episodes.loss;
    assert_near(gpui_slowdown(loss, loss->lost_ns), truth, 0.04);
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

TEST(a_thread_that_holds_the_driver_is_a_culprit) {
    expect_thread("driver-lock", run_beside(allocate, 1, true, 0));
}

TEST(one_that_allocates_while_launches_go_through_is_none) {
    run_beside(allocate, 1, false, GPUI_MS);
    assert_no_finding(&report_of("shared", VICTIM)->findings);
}
