// A steady loss is one episode, also where a step or a wait spans several rows.
#include "tests/unit/support/scenario.h"
#include "tests/unit/support/spend.h"

static const struct host beside_rival = {
    .residents = {
        {.pid = NEIGHBOUR, .core = 7, .load = 1, .has_context = true, .gpu_percent = 42}}};

static void expect_one_episode(struct job_options options, struct step step, bool is_spent) {
    struct thread *thread = job_start(options);
    while (elapsed_ns(thread) < 20 * GPUI_SECOND) {
        take_step(thread, step);
    }
    job_finish(thread);
    if (is_spent) {
        spend("shared", (struct thinning){0});
    }
    const struct gpui_report *report = report_of("shared", VICTIM);
    assert_int_equal(report->episodes.list.count, 1);
    assert_near(report->alone_ns,
                (double)(step.compute_ns + (uint64_t)step.launches * step.kernel_ns), 0.1);
}

static void share_the_gpu(bool is_spent) {
    struct job_options options = victim_on(&beside_rival);
    options.on_gpu = gpu_turns(0, 2);
    expect_one_episode(options, (struct step){.launches = 1, .kernel_ns = 100 * GPUI_MS}, is_spent);
}

TEST(waits_longer_than_a_row_lose_evenly) {
    share_the_gpu(true);
}

TEST(kernels_longer_than_a_row_lose_evenly) {
    share_the_gpu(false);
}

TEST(the_phase_of_a_long_step_that_loses_nothing_ends_no_episode) {
    struct host host = {.residents = {{.pid = NEIGHBOUR, .core = VICTIMS_CORE, .load = 0.5}}};
    struct job_options options = victim_on(&host);
    options.on_core = core_turns(0, 2);
    expect_one_episode(
        options, (struct step){.compute_ns = 150 * GPUI_MS, .launches = 200, .kernel_ns = GPUI_MS},
        true);
}

TEST(a_few_steps_that_are_really_quiet_remain_the_baseline) {
    struct job_options options = victim_on(&beside_rival);
    options.in_container = true; // so that only the pace shows the loss
    struct thread *thread = job_start(options);
    for (int step = 0; step < 64; step++) {
        thread->job->options.on_gpu = step % 8 < 4 ? gpu_turns(0, 2) : (struct turns){0};
        take_step(thread, (struct step){.launches = 20, .kernel_ns = 50 * GPUI_MS});
    }
    double lost_ns = (double)job_finish(thread) - 64.0 * GPUI_SECOND;
    spend("shared", (struct thinning){0});
    assert_between(report_of("shared", VICTIM)->episodes.loss.lost_ns, 0.6 * lost_ns, lost_ns);
}
