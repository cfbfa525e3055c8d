// A finding's worst instance is the one that was planted, and comes with the call that it held up.
#include "tests/unit/support/scenario.h"
#include "tools/output/html/instances.h"

#define KERNEL_NS GPUI_MS
#define PLANTED_NS (40 * GPUI_MS)

enum {
    STEPS = 300,
    PLANTED_STEP = 200,
};

// Runs even steps, before one of which `plant` acts. Returns the time that that step took.
static struct gpui_interval run_planted(struct job_options options,
                                        void (*plant)(struct thread *)) {
    struct thread *thread = job_start(options);
    struct gpui_interval planted = {0};
    compute(thread, 10 * PLANTED_NS); // start-up is longer, and does not count
    for (int step = 0; step < STEPS; step++) {
        uint64_t start_ns = thread->now_ns;
        allocate(thread, 10 * GPUI_US);
        if (step == PLANTED_STEP) {
            plant(thread);
        }
        compute(thread, step == PLANTED_STEP + 50 ? 2 * PLANTED_NS : 100 * GPUI_US); // a decoy
        plain_step(thread, "work", 4, KERNEL_NS);
        planted = step == PLANTED_STEP ? (struct gpui_interval){start_ns, thread->now_ns} : planted;
    }
    job_finish(thread);
    return planted;
}

static struct gpui_instance worst_of(const struct gpui_cause *cause) {
    struct gpui_finding finding = {.cause = cause};
    gpui_findings findings = {&finding, 1, 1};
    const struct gpui_report *report = report_of("shared", VICTIM);
    return *(struct gpui_instance *)unit_defer(free,
                                               gpui_worst_instances(&report->ledger, &findings));
}

static void expect_planted(const struct gpui_cause *cause, struct job_options options,
                           void (*plant)(struct thread *), enum gpui_kind call_kind) {
    struct gpui_interval planted = run_planted(options, plant);
    struct gpui_instance worst = worst_of(cause);
    assert_near(gpui_length_ns(worst.when), PLANTED_NS, 0.15);
    assert_near(gpui_common_ns(worst.when, planted), gpui_length_ns(worst.when), 0.001);
    struct gpui_instance_call call =
        gpui_call_of_instance(report_of("shared", VICTIM)->profile, &worst);
    assert_non_null(call.relation);
    assert_int_equal(call.kind, call_kind);
    assert_between(call.fields.span.start_ns, planted.start_ns, planted.end_ns);
}

static void hold_the_gpu(struct thread *thread) {
    thread->job->streams[0].done_ns = thread->now_ns + PLANTED_NS;
}

static void wait_for_the_disk(struct thread *thread) {
    read_file(thread, PLANTED_NS, MB);
}

static void wait_in_the_driver(struct thread *thread) {
    allocate(thread, PLANTED_NS);
}

TEST(instance_of_a_lost_turn_is_the_longest_wait_for_the_gpu) {
    expect_planted(&gpui_cause_gpu_time_slice, victim_on(&quiet_host), hold_the_gpu,
                   GPUI_CALL_SYNC);
}

TEST(instance_of_a_lost_turn_at_the_light_level_is_the_longest_sync) {
    struct job_options options = victim_on(&quiet_host);
    options.light = true;
    expect_planted(&gpui_cause_gpu_time_slice, options, hold_the_gpu, GPUI_CALL_SYNC);
}

TEST(instance_of_a_disk_wait_is_not_a_longer_gap_of_plain_work) {
    expect_planted(&gpui_cause_disk_wait, victim_on(&quiet_host), wait_for_the_disk,
                   GPUI_CALL_LAUNCH);
}

TEST(instance_of_a_driver_lock_is_the_slow_allocation) {
    expect_planted(&gpui_cause_driver_lock, victim_on(&quiet_host), wait_in_the_driver,
                   GPUI_CALL_ALLOC);
}

TEST(instance_of_another_cause_is_the_slowest_step) {
    run_planted(victim_on(&quiet_host), wait_in_the_driver);
    struct gpui_instance worst = worst_of(&gpui_cause_more_work);
    assert_int_equal(worst.steps, 1);
    assert_near(gpui_length_ns(worst.when), 2 * PLANTED_NS + 4 * KERNEL_NS, 0.02);
    struct gpui_instance typical = gpui_typical_step(&report_of("shared", VICTIM)->ledger);
    assert_near(gpui_length_ns(typical.when), 4 * KERNEL_NS, 0.1);
}
