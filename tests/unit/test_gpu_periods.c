// With no GPU times, a rival is charged only when NVML saw it at work, and only as much.
#include "tests/unit/support/scenario.h"
#include "tests/unit/support/spend.h"
#include "tools/analysis/host/gpu_periods.h"

#define LONG_RUN_NS (30 * GPUI_SECOND)
#define VISIT_NS (2 * GPUI_SECOND)
#define STEP_NS (10 * GPUI_MS)
#define ASLEEP 0.001

static const struct gpui_report *report_beside(struct resident client, struct turns on_gpu) {
    client.pid = NEIGHBOUR;
    client.core = 7;
    client.has_context = true;
    struct host host = {.residents = {client}};
    struct job_options options = victim_on(&host);
    options.on_gpu = on_gpu;
    struct thread *thread = job_start(options);
    while (elapsed_ns(thread) < LONG_RUN_NS) {
        take_step(thread, (struct step){.launches = 20, .kernel_ns = STEP_NS / 20});
    }
    job_finish(thread);
    spend("shared", (struct thinning){0});
    return report_of("shared", VICTIM);
}

static void expect_only_the_visit(double load) {
    struct turns turns = gpu_turns(0, 2);
    turns.until_ns = START_NS + VISIT_NS;
    const struct gpui_report *report = report_beside(
        (struct resident){.load = load, .gpu_percent = 50, .gpu_until_ns = VISIT_NS}, turns);
    assert_near(report->alone_ns, STEP_NS, 0.02);
    assert_int_equal(report->episodes.list.count, 1);
    const struct gpui_episode *episode = &report->episodes.list.items[0];
    assert_near((double)(episode->when.end_ns - START_NS), VISIT_NS, 0.25);
    assert_suspect(sole_finding(&episode->assessment.findings, "gpu-time-slice", 0.9), NEIGHBOUR);
}

TEST(a_rival_that_sleeps_in_its_syncs_is_charged_only_while_it_used_the_gpu) {
    expect_only_the_visit(ASLEEP);
}

TEST(a_rival_that_goes_on_computing_is_charged_only_while_it_used_the_gpu) {
    expect_only_the_visit(1);
}

TEST(a_busy_process_that_touched_the_gpu_once_takes_nothing) {
    const struct gpui_report *report =
        report_beside((struct resident){.load = 1, .gpu_percent = 1, .gpu_until_ns = VISIT_NS},
                      (struct turns){0});
    assert_no_finding(&report->findings);
    assert_int_equal(report->episodes.list.count, 0);
}

TEST(a_rival_that_uses_a_tenth_of_the_gpu_does_not_take_half) {
    const struct gpui_report *report =
        report_beside((struct resident){.load = 0.2, .gpu_percent = 10}, (struct turns){0});
    assert_between(report->alone_ns, 0.8 * STEP_NS, 0.9 * STEP_NS);
}

TEST(nor_does_a_traced_one_that_is_always_waiting_for_its_turn) {
    struct thread *thread = job_start(traced_neighbour());
    while (elapsed_ns(thread) < LONG_RUN_NS) {
        plain_step(thread, "small", 1, 2 * GPUI_MS);
    }
    job_finish(thread);
    const struct gpui_report *report =
        report_beside((struct resident){.load = 1, .gpu_percent = 10}, (struct turns){0});
    assert_int_equal(report->rows->gpu.traced_rivals, 1);
    assert_between(report->alone_ns, 0.75 * STEP_NS, 0.9 * STEP_NS);
}

TEST(a_rival_that_fills_its_turns_takes_them_in_a_long_run_too) {
    const struct gpui_report *report =
        report_beside((struct resident){.load = 1, .gpu_percent = 42}, gpu_turns(0, 2));
    assert_near(report->alone_ns, STEP_NS, 0.1);
}

static struct gpui_interval seconds(uint64_t from, uint64_t to) {
    return (struct gpui_interval){from * GPUI_SECOND, to * GPUI_SECOND};
}

// In a run from 10 s to 13 s, by samples in which it had 20%.
static bool has_run(struct gpui_interval first, struct gpui_interval second) {
    struct gpui_gpu_periods periods = {0};
    gpui_add_gpu_sample(&periods, first, 0.2, seconds(10, 13));
    gpui_add_gpu_sample(&periods, second, 0.2, seconds(10, 13));
    free(periods.list.items);
    return gpui_ran_on_gpu(&periods);
}

TEST(use_that_may_all_lie_outside_the_run_is_no_sign_of_work_in_it) {
    assert_false(has_run(seconds(5, 8), seconds(8, 11)));
    assert_false(has_run(seconds(12, 15), seconds(15, 18)));
    assert_false(has_run(seconds(2, 8), seconds(8, 14)));
    assert_true(has_run(seconds(8, 11), seconds(11, 15)));
    assert_true(has_run(seconds(8, 10), seconds(10, 13)));
}

// It is named at every 1.5 s, but for one silence of that length, until 300 s of a run of 400.
static struct gpui_gpu_periods name_seldom(uint64_t silent_seconds, uint64_t heavy_seconds) {
    struct gpui_gpu_periods periods = {0};
    for (uint64_t at_ns = 0; at_ns < 300 * GPUI_SECOND; at_ns += 500 * GPUI_MS) {
        uint64_t second = at_ns / GPUI_SECOND;
        bool is_silent = second >= 100 && second < 100 + silent_seconds;
        bool is_heavy = second >= 200 && second < 200 + heavy_seconds;
        if (is_heavy || (!is_silent && at_ns % (1500 * GPUI_MS) == 0)) {
            gpui_add_gpu_sample(&periods, (struct gpui_interval){at_ns, at_ns + 500 * GPUI_MS}, 0.4,
                                seconds(0, 400));
        }
    }
    gpui_settle_gpu_periods(&periods, seconds(0, 400), false);
    unit_defer(free, periods.list.items);
    return periods;
}

TEST(a_silence_that_may_be_chance_at_its_rate_is_bridged) {
    struct gpui_gpu_periods periods = name_seldom(9, 0);
    assert_between(gpui_most_gpu_share(&periods, seconds(104, 105)), 0.13, 0.25);
    assert_true(gpui_most_gpu_share(&periods, seconds(330, 331)) == 0);
    periods = name_seldom(40, 0);
    assert_true(gpui_most_gpu_share(&periods, seconds(120, 121)) == 0);
}

TEST(a_heavy_phase_is_not_held_to_the_mean_of_the_run) {
    struct gpui_gpu_periods periods = name_seldom(0, 30);
    assert_between(gpui_most_gpu_share(&periods, seconds(215, 216)), 0.45, 0.55);
    assert_between(gpui_most_gpu_share(&periods, seconds(50, 51)), 0.13, 0.3);
}
