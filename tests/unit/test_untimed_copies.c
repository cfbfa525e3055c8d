// With no GPU times, an untraced copier shows in how long the job waits for its own copies.
#include "tests/unit/support/scenario.h"
#include "tests/unit/support/spend.h"

#define UPLOAD_NS (8 * GPUI_MS)

static const struct host host = {
    .residents = {{.pid = NEIGHBOUR, .core = 7, .load = 1, .has_context = true}}};

static void step_with_upload(struct thread *thread, bool is_slow) {
    thread->copy_bytes = 20 * UPLOAD_NS;
    upload(thread, is_slow ? 2 * UPLOAD_NS : UPLOAD_NS);
    plain_step(thread, "work", 20, 20 * GPUI_US);
}

TEST(one_that_copies_only_in_the_opening_is_not_charged_for_the_rest) {
    struct thread *thread = job_start(victim_on(&host));
    while (elapsed_ns(thread) < 5 * RUN_NS) {
        step_with_upload(thread, elapsed_ns(thread) < RUN_NS && unit_random(8));
    }
    job_finish(thread);
    spend("shared", (struct thinning){.opening = 0.2});
    assert_near(slowdown_of(report_of("shared", VICTIM)), 1.1, 0.04);
}

TEST(another_threads_small_copies_do_not_hide_it) {
    struct job_options options = victim_on(&host);
    options.light = true;
    struct thread *thread = job_start(options);
    struct thread *side = job_add_thread(thread, 3, 1);
    side->copy_bytes = 4096;
    while (elapsed_ns(thread) < RUN_NS) {
        wait_for_thread(side, thread);
        upload(side, 5 * GPUI_US);
        synchronize(side);
        compute(thread, 200 * GPUI_US);
        step_with_upload(thread, elapsed_ns(thread) < RUN_NS / 4 || unit_random(4));
    }
    job_finish(thread);
    assert_near(slowdown_of(report_of("shared", VICTIM)), 1.75, 0.08);
}
