// Ranges are sorted by name, placed around calls, and can name the step.
#include "common/format/calls.h"
#include "tests/unit/support/answers.h"
#include "tests/unit/support/job.h"
#include "tools/analysis/steps/steps.h"

#define KERNEL_NS (500 * GPUI_US)
#define PASS_NS (KERNEL_NS + ROUND_TRIP_NS)

enum {
    PID = 100,
    OTHER_TID = 999,
    RANGE_LANE = HOST_LANE - 1,
    STEPS = 60,
    PASSES = 3,
};

struct range {
    const char *name;
    const char *domain;
    uint64_t start_us;
    uint64_t end_us;
    uint64_t tid; // 0: the main thread
    bool started;
};

static void write_range(struct trace *trace, struct range range, struct gpui_span span) {
    struct gpui_range fields = {.span = span,
                                .name = trace_text(trace, range.name),
                                .depth = !range.started,
                                .domain = range.domain ? trace_text(trace, range.domain) : 0,
                                .tid = range.tid ? range.tid : PID};
    trace_event(trace, RANGE_LANE, GPUI_RANGE, (union gpui_fields){.range = fields});
}

static struct gpui_span span_of(uint64_t start_us, uint64_t end_us) {
    return (struct gpui_span){START_NS + start_us * GPUI_US, (end_us - start_us) * GPUI_US};
}

static void add(struct thread *thread, struct range range) {
    write_range(thread->job->trace, range, span_of(range.start_us, range.end_us));
}

// All from one place.
static void add_call(struct thread *thread, uint64_t start_us, uint64_t end_us, uint64_t flags) {
    struct gpui_call call = {.span = span_of(start_us, end_us),
                             .api = GPUI_API_cuStreamSynchronize,
                             .stack = 1,
                             .flags = flags,
                             .tid = PID};
    trace_event(thread->job->trace, 0, GPUI_CALL_SYNC, (union gpui_fields){.call = call});
}

static struct thread *start(bool light) {
    return job_start((struct job_options){.run = "run", .pid = PID, .light = light});
}

static const char *numbered(const char *word, int number) {
    return unit_defer(free, gpui_format("%s%d", word, number));
}

static char *listed(char *list, const struct gpui_range_kind *kind, uint64_t count, uint64_t ns) {
    return unit_defer(free, gpui_format("%s%s%s x%d %dus", list, list[0] ? ", " : "", kind->title,
                                        (int)count, (int)(ns / GPUI_US)));
}

static void expect_table(struct thread *thread, const char *expected) {
    job_finish(thread);
    const struct gpui_ranges *ranges = &sites_of(report_of("run", PID))->ranges;
    char *list = (char[]){""};
    for (size_t i = 0; i < ranges->times.rows.count; i++) {
        const struct gpui_row *row = &ranges->times.rows.items[i];
        list = listed(list, gpui_range_in_row(ranges, row), row->times.count, row->times.total_ns);
    }
    assert_string_equal(list, expected);
}

static void expect_site(struct thread *thread, const char *expected) {
    job_finish(thread);
    const gpui_call_sites *sites = &sites_of(report_of("run", PID))->slowest;
    assert_int_equal(sites->count, 1);
    char *list = (char[]){""};
    for (size_t i = 0; i < sites->items->ranges.count; i++) {
        const struct gpui_calls_in_range *calls = &sites->items->ranges.items[i];
        list = listed(list, calls->kind, calls->calls, calls->total_ns);
    }
    assert_string_equal(list, expected);
}

TEST(ranges_that_count_are_one_row_and_layers_are_not) {
    struct thread *thread = start(false);
    for (int step = 0; step < 12; step++) {
        uint64_t at = 100 * (uint64_t)step;
        add(thread, (struct range){numbered("step ", step), .start_us = at, .end_us = at + 90});
        add(thread, (struct range){"layer1", .start_us = at + 1, .end_us = at + 31});
        add(thread, (struct range){"layer2", .start_us = at + 40, .end_us = at + 60});
        add(thread, (struct range){"layer2", "net", .start_us = at + 60, .end_us = at + 70});
    }
    add(thread, (struct range){"phase 2", .start_us = 2000, .end_us = 2001});
    expect_table(thread, "step # x12 1080us, layer1 x12 360us, layer2 x12 240us, "
                         "net:layer2 x12 120us, phase 2 x1 1us");
}

TEST(ranges_that_the_library_blanked_join_their_like) {
    struct thread *thread = start(false);
    for (uint64_t i = 0; i < 10; i++) {
        add(thread, (struct range){i ? "step #" : "step 0", .start_us = i, .end_us = i + 1});
    }
    expect_table(thread, "step # x10 10us");
}

TEST(a_call_is_in_the_innermost_range_of_its_thread) {
    struct thread *thread = start(false);
    add(thread, (struct range){"inner", .start_us = 100, .end_us = 200});
    add(thread, (struct range){"outer", .start_us = 50, .end_us = 1000});
    add(thread, (struct range){"other's", .start_us = 250, .end_us = 5000, .tid = OTHER_TID});
    add_call(thread, 10, 20, 0);
    add_call(thread, 110, 111, GPUI_STACK_SAMPLED);
    add_call(thread, 300, 500, 0);
    add_call(thread, 2000, 3000, 0);
    expect_site(thread, "outer x1 200us, inner x64 64us");
}

TEST(a_range_counts_as_many_calls_as_its_site_when_stacks_are_sampled_less_often) {
    struct thread *thread = start(false);
    add(thread, (struct range){"outer", .start_us = 10, .end_us = 1000});
    add_call(thread, 110, 111, GPUI_STACK_SAMPLED | 3 * GPUI_STACK_HALVED);
    expect_site(thread, "outer x512 512us");
}

TEST(a_started_range_holds_the_calls_of_any_thread) {
    struct thread *thread = start(false);
    add(thread, (struct range){"own", .start_us = 10, .end_us = 200});
    add(thread, (struct range){"request", NULL, 50, 1000, OTHER_TID, .started = true});
    add_call(thread, 100, 110, 0);
    add_call(thread, 300, 500, 0);
    expect_site(thread, "request x1 200us, own x1 10us");
}

TEST(a_long_range_outlasts_any_number_that_overlap) {
    struct thread *thread = start(false);
    add(thread, (struct range){"epoch", .start_us = 1, .end_us = 9000});
    for (uint64_t at = 10; at < 5000; at += 10) {
        add(thread, (struct range){"request", .start_us = at, .end_us = at + 15, .started = true});
    }
    add_call(thread, 6000, 6100, 0);
    expect_site(thread, "epoch x1 100us");
}

// Three like passes a step, which the calls alone show as three steps.
static void train(bool light, bool waits, int steps_per_epoch) {
    struct thread *thread = start(light);
    for (int step = 0; step < STEPS; step++) {
        uint64_t start_ns = thread->now_ns;
        for (int pass = 0; pass < PASSES; pass++) {
            launch(thread, "step_kernel", KERNEL_NS);
            if (waits) {
                synchronize(thread);
            }
        }
        struct gpui_span span = {start_ns, thread->now_ns - start_ns};
        struct trace *trace = thread->job->trace;
        write_range(trace, (struct range){.name = numbered("step ", step % steps_per_epoch)}, span);
        write_range(trace, (struct range){.name = "iteration", .domain = "loop"}, span);
    }
    synchronize(thread);
    job_finish(thread);
}

static void expect_step(const char *name, uint64_t count, uint64_t step_ns) {
    const struct gpui_profile *profile = scan_run("run")->items[0];
    struct gpui_steps steps = gpui_measure_steps(profile, gpui_named_period(profile, name));
    gpui_steps_free(&steps);
    assert_true(gpui_has_period(&steps));
    assert_int_equal(steps.count, count);
    assert_near((double)steps.steady_ns / (double)steps.steady_count, step_ns, 1e-9);
}

TEST(a_range_names_the_step_in_many_ways) {
    train(false, true, STEPS);
    const char *names[] = {"step", "step #", "step 17", "iteration", "loop:iteration", "iter"};
    for (size_t i = 0; i < GPUI_COUNT_OF(names); i++) {
        expect_step(names[i], STEPS, PASSES * PASS_NS);
    }
    expect_step("step_kernel", (uint64_t)PASSES * STEPS, PASS_NS);
    expect_step("tep", (uint64_t)PASSES * STEPS, PASS_NS); // of two parts, the kernel's
    assert_int_equal(gpui_named_period(scan_run("run")->items[0], "none").marker.signature, 0);
}

TEST(a_range_names_the_step_at_the_light_level) {
    train(true, true, STEPS);
    expect_step("step", STEPS, PASSES * PASS_NS);
}

TEST(a_range_names_the_step_of_a_host_that_runs_ahead) {
    train(false, false, STEPS);
    expect_step("step", STEPS, PASSES * KERNEL_NS);
}

TEST(a_range_names_the_step_where_numbers_start_again) {
    train(false, true, 5);
    expect_step("step", STEPS, PASSES * PASS_NS);
    expect_step("step #", STEPS, PASSES * PASS_NS);
    expect_step("step 2", STEPS / 5, PASS_NS * 5 * PASSES);
}
