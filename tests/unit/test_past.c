// A slowdown of which only the history is left is an episode, with its cause and its culprit.
#include "tests/unit/support/scenario.h"
#include "tools/trace/narrowing.h"

#define EPOCH_NS (GPUI_FIRST_EPOCH_NS << 5)
#define ANCHOR_NS (START_NS - PAST_EPOCHS * EPOCH_NS)
#define HOST_WORK_NS (5 * GPUI_MS)
#define KERNEL_NS (5 * GPUI_MS)

enum {
    PAST_EPOCHS = 200,
    FIRST_SLOW = 50,
    END_SLOW = 100,
    LAUNCHER = 1,
    WORKER = VICTIM + 1,
    CORES = 1 << VICTIMS_CORE,
};

// Shares of a step of 10 ms that it waits besides, and who is busy meanwhile.
struct slowdown {
    double runnable, gpu, storage, helpers, asleep;
    bool throttled;
    bool never_syncs; // it waits in its launches, behind a full queue
    size_t end;       // 0: END_SLOW
    struct seen {
        uint64_t pid, parent_pid;
        double load, gpu_load, mb_per_second;
        bool always;
    } seen[GPUI_EPOCH_NEIGHBOURS];
};

static uint64_t of_epoch(double share) {
    return (uint64_t)(share * (double)EPOCH_NS);
}

static void fill_epoch(struct trace *trace, struct gpui_epoch *epoch, struct slowdown slow,
                       bool is_slow) {
    double waits = slow.runnable + slow.gpu + slow.storage + slow.helpers + slow.asleep;
    double pace = is_slow ? 1 / (1 + waits) : 1;
    double lost = is_slow ? pace : 0;
    uint64_t *sums = epoch->sums;
    sums[GPUI_SUM_LAUNCHES] = sums[GPUI_SUM_SYNCS] = of_epoch(pace) / (HOST_WORK_NS + KERNEL_NS);
    sums[GPUI_SUM_CALL_NS] = of_epoch(pace / 2 + lost * slow.gpu);
    sums[GPUI_SUM_SYNC_NS] = slow.never_syncs ? 0 : sums[GPUI_SUM_CALL_NS];
    sums[GPUI_SUM_ON_CORE_NS] = of_epoch(pace + lost * slow.gpu);
    sums[GPUI_SUM_RUNNABLE_NS] = of_epoch(lost * slow.runnable);
    sums[GPUI_SUM_THROTTLED_NS] = slow.throttled ? sums[GPUI_SUM_RUNNABLE_NS] : 0;
    sums[GPUI_SUM_HELPERS_RUNNABLE_NS] = of_epoch(lost * slow.helpers);
    sums[GPUI_SUM_STORAGE_NS] = of_epoch(lost * slow.storage);
    sums[GPUI_SUM_NETWORK_NS] = EPOCH_NS; // a thread that always listens
    epoch->cores = is_slow ? CORES : 0;
    for (size_t i = 0; i < GPUI_EPOCH_NEIGHBOURS; i++) {
        const struct seen *seen = &slow.seen[i];
        if (seen->pid && (is_slow || seen->always)) {
            epoch->neighbours[i] =
                (struct gpui_epoch_neighbour){.pid = seen->pid,
                                              .parent_pid = seen->parent_pid,
                                              .command = trace_text(trace, "other"),
                                              .on_core_ns = of_epoch(seen->load),
                                              .storage_bytes = of_epoch(seen->mb_per_second / 1000),
                                              .gpu_use_ns = of_epoch(seen->gpu_load),
                                              .gpu = trace_text(trace, gpu_uuid(0)),
                                              .cores = CORES};
        }
    }
}

static void write_run(struct job_options options, struct slowdown slow) {
    struct thread *thread = job_start(options);
    struct trace *trace = thread->job->trace;
    struct gpui_history *history = unit_defer(free, gpui_allocate(1, sizeof *history));
    gpui_history_start(history, ANCHOR_NS, VICTIM);
    history->epoch_ns = EPOCH_NS;
    for (size_t at = 0; at < PAST_EPOCHS; at++) {
        fill_epoch(trace, &history->epochs[at], slow,
                   at >= FIRST_SLOW && at < (slow.end ? slow.end : END_SLOW));
    }
    for (size_t part = 0; part < GPUI_HISTORY_PARTS; part++) {
        trace_name(trace, GPUI_NAME_HISTORY, (struct gpui_name){.id = part},
                   (const char *)history + part * GPUI_HISTORY_PART_BYTES, GPUI_HISTORY_PART_BYTES);
    }
    trace->header.anchor_ns = ANCHOR_NS;
    trace->header.overwritten_until_ns = START_NS;
    finish_steps(thread, (struct step){.compute_ns = HOST_WORK_NS, .kernel_ns = KERNEL_NS});
}

static const struct gpui_report *report_after(struct slowdown slow) {
    write_run(victim_on(NULL), slow);
    return report_of("shared", VICTIM);
}

static double epoch_at(uint64_t time_ns) {
    return (double)(time_ns - ANCHOR_NS) / (double)EPOCH_NS;
}

static const struct gpui_finding *sole_episode(const struct gpui_report *report, const char *cause,
                                               double from_epoch, double to_epoch) {
    assert_int_equal(report->episodes.list.count, 1);
    const struct gpui_episode *episode = report->episodes.list.items;
    assert_near(epoch_at(episode->when.start_ns), from_epoch, 0.005);
    assert_near(epoch_at(episode->when.end_ns), to_epoch, 0.005);
    assert_near(gpui_slowdown(&episode->loss, episode->loss.lost_ns), 2, 0.1);
    return sole_finding(&episode->assessment.findings, cause, 0.7);
}

// Each of these doubles the step, for a quarter of the run.
static void expect(struct slowdown slow, const char *cause, uint32_t pid) {
    const struct gpui_report *report = report_after(slow);
    assert_suspect(sole_episode(report, cause, FIRST_SLOW, END_SLOW), pid);
    const struct gpui_loss *run = &report->episodes.loss;
    assert_near(gpui_slowdown(run, run->lost_ns), 8.0 / 7, 0.02);
    assert_int_equal(report->past.slowest.list.count, 1);
    assert_says(note_of(notes_of(report), "earlier-slowdown")->evidence, cause);
}

TEST(a_past_hog_is_named_and_one_that_always_ran_is_not) {
    expect((struct slowdown){.runnable = 1,
                             .seen = {{NEIGHBOUR, .load = 0.5},
                                      {BYSTANDER, .load = 1, .always = true}}},
           "cpu-wait", NEIGHBOUR);
}

TEST(the_jobs_own_processes_are_no_past_suspects) {
    expect((struct slowdown){.runnable = 1,
                             .seen = {{LAUNCHER, .load = 1},
                                      {WORKER, VICTIM, .load = 1},
                                      {WORKER + 1, WORKER, .load = 1}}},
           "cpu-wait", NOBODY);
}

TEST(a_past_hog_is_followed_through_the_loaders) {
    expect((struct slowdown){.helpers = 1, .seen = {{NEIGHBOUR, .load = 1}}}, "cpu-wait",
           NEIGHBOUR);
}

TEST(a_past_quota_has_no_culprit) {
    expect((struct slowdown){.runnable = 1, .throttled = true, .seen = {{BYSTANDER, .load = 1}}},
           "cpu-quota", NOBODY);
}

TEST(a_past_rival_on_the_gpu_is_named) {
    expect(
        (struct slowdown){.gpu = 1, .seen = {{NEIGHBOUR, .gpu_load = 0.5}, {BYSTANDER, .load = 1}}},
        "gpu-time-slice", NEIGHBOUR);
}

TEST(a_past_rival_is_named_where_launches_wait_for_the_gpu) {
    expect((struct slowdown){.gpu = 1, .never_syncs = true, .seen = {{NEIGHBOUR, .gpu_load = 0.5}}},
           "gpu-time-slice", NEIGHBOUR);
}

TEST(a_mild_past_slowdown_is_an_episode_and_no_note) {
    const struct gpui_report *report =
        report_after((struct slowdown){.runnable = 0.17, .seen = {{NEIGHBOUR, .load = 0.5}}});
    assert_int_equal(report->episodes.list.count, 1);
    assert_false(has_note(notes_of(report), "earlier-slowdown"));
}

TEST(a_past_reader_is_named) {
    expect((struct slowdown){.storage = 1,
                             .seen = {{NEIGHBOUR, .mb_per_second = 300},
                                      {BYSTANDER, .mb_per_second = 400, .always = true}}},
           "disk-wait", NEIGHBOUR);
}

static void expect_only_a_note(struct slowdown slow) {
    const struct gpui_report *report = report_after(slow);
    const struct gpui_loss *run = &report->episodes.loss;
    assert_int_equal(report->episodes.list.count, 0);
    assert_true(run->lost_ns <= 0);
    assert_near(gpui_slowdown(run, run->most_ns), 8.0 / 7, 0.02);
    assert_says(note_of(notes_of(report), "earlier-slowdown")->evidence, "no cause");
}

TEST(longer_waits_for_a_gpu_with_no_rival_may_be_other_work) {
    expect_only_a_note((struct slowdown){.gpu = 1, .seen = {{BYSTANDER, .load = 1}}});
}

TEST(past_sleep_does_not_go_to_a_thread_that_always_waits) {
    expect_only_a_note((struct slowdown){.asleep = 1});
}

TEST(an_even_past_has_no_episode) {
    const struct gpui_report *report =
        report_after((struct slowdown){.seen = {{BYSTANDER, .load = 4, .mb_per_second = 500}}});
    assert_int_equal(report->episodes.list.count, 0);
    assert_int_equal(report->past.slowest.list.count, 0);
    assert_near(report->episodes.loss.time_ns, PAST_EPOCHS * EPOCH_NS, 0.01);
}

TEST(an_episode_that_goes_on_into_the_detail_is_one) {
    struct job_options options = victim_on(NULL);
    options.on_core = core_turns(0, 3);
    write_run(options, (struct slowdown){
                           .runnable = 1, .end = PAST_EPOCHS, .seen = {{NEIGHBOUR, .load = 0.5}}});
    assert_suspect(sole_episode(report_of("shared", VICTIM), "cpu-wait", FIRST_SLOW,
                                epoch_at(START_NS + RUN_NS)),
                   NEIGHBOUR);
}

TEST(a_window_reaches_into_the_history) {
    write_run(victim_on(NULL), (struct slowdown){.gpu = 1, .seen = {{NEIGHBOUR, .gpu_load = 0.5}}});
    gpui_processes *run = open_run("shared");
    struct gpui_narrowing narrowing = {
        .from = gpui_parse_moment("300"), .to = gpui_parse_moment("500"), .takes_history = true};
    assert_true(gpui_narrow(run, &narrowing));
    struct gpui_reporter *reporter = reporter_of(run, NULL);
    struct gpui_report report = gpui_make_report(reporter, reporter->jobs->job_processes.items);
    assert_suspect(sole_episode(&report, "gpu-time-slice", 300e9 / EPOCH_NS, END_SLOW), NEIGHBOUR);
    assert_near(report.episodes.loss.time_ns, 200e9, 0.01);
    assert_near(report.episodes.loss.lost_ns, (END_SLOW * EPOCH_NS - 300e9) / 2, 0.1);
    gpui_report_free(&report);
}
