// One slow run tells how much slower it was, and when.
#include "tests/unit/support/scenario.h"

static const struct step short_kernels = {.launches = 100, .kernel_ns = 19 * GPUI_US};
static const struct step long_kernel = {.kernel_ns = 18 * GPUI_MS};

static const struct resident rival = {
    .pid = NEIGHBOUR, .core = 7, .load = 1, .has_context = true, .gpu_percent = 50};

static const struct gpui_report *expect_slowdown(double truth, double tolerance) {
    const struct gpui_report *report = report_of("shared", VICTIM);
    const struct gpui_loss *loss = &report->episodes.loss;
    assert_near(gpui_slowdown(loss, loss->lost_ns), truth, tolerance);
    assert_between(truth, gpui_slowdown(loss, loss->least_ns), gpui_slowdown(loss, loss->most_ns));
    return report;
}

static struct job_options beside(const struct host *host, struct turns turns, bool light) {
    struct job_options options = victim_on(host);
    options.on_gpu = turns;
    options.light = light;
    return options;
}

static const struct gpui_report *expect_steady_loss(struct step step, int rivals, bool light) {
    static struct host host;
    host = (struct host){.own_gpu_percent = 50};
    for (int i = 0; i < rivals; i++) {
        host.residents[i] = rival;
        host.residents[i].pid += (uint32_t)i;
        host.residents[i].core -= (uint64_t)i;
    }
    double slow_ns = run_steps(beside(&host, gpu_turns(0, (uint64_t)rivals + 1), light), step);
    const struct gpui_report *report =
        expect_slowdown(slow_ns / run_steps(alone_on(&quiet_host), step), 0.1);
    assert_int_equal(report->episodes.source, GPUI_REPLAY);
    assert_int_equal(report->episodes.list.count, 1);
    sole_finding(&report->findings, "gpu-time-slice", 0.4);
    return report;
}

TEST(short_kernels_beside_a_rival) {
    expect_steady_loss(short_kernels, 1, false);
}

TEST(a_long_kernel_beside_three_rivals) {
    expect_steady_loss(long_kernel, 3, false);
}

TEST(a_long_kernel_beside_three_rivals_at_the_light_level) {
    expect_steady_loss(long_kernel, 3, true);
}

TEST(the_length_of_a_turn_comes_from_the_trace) {
    struct host host = {.residents = {rival}};
    run_steps(beside(&host, (struct turns){GPUI_MS, 90 * GPUI_US, 2, 0, 0}, false),
              (struct step){.launches = 900, .kernel_ns = 20 * GPUI_US});
    const struct gpui_turns *turns = &report_of("shared", VICTIM)->profile->turns;
    assert_near(turns->turn_ns, GPUI_MS, 0.03);
    assert_near(turns->switch_ns, 90 * GPUI_US, 0.2);
}

TEST(uneven_runs_of_work_between_gaps_are_no_turns) {
    struct gpui_turn_counter counter = {0};
    for (uint64_t i = 0, now_ns = GPUI_SECOND; i < 100; i++) {
        uint64_t work_ns = GPUI_MS + i * 20 * GPUI_US;
        gpui_count_turns(&counter, (struct gpui_span){now_ns, work_ns}, 1);
        now_ns += work_ns + 1700 * GPUI_US;
    }
    assert_near(gpui_measure_turns(&counter).turn_ns,
                gpui_measure_turns(&(struct gpui_turn_counter){0}).turn_ns, 1e-9);
}

TEST(a_wait_for_the_gpu_that_hides_behind_host_work_is_no_loss) {
    struct host host = {.residents = {rival}};
    struct thread *thread = job_start(beside(&host, gpu_turns(0, 2), false));
    while (elapsed_ns(thread) < RUN_NS) {
        launch(thread, "work", GPUI_MS);
        compute(thread, 10 * GPUI_MS);
        synchronize(thread);
    }
    job_finish(thread);
    assert_no_finding(&expect_slowdown(1, 0.02)->findings);
}

// Returns the slowdown of the whole run.
static double run_episode(struct gpui_interval slow, uint64_t run_ns, bool light) {
    static struct host host;
    host = (struct host){.residents = {rival}};
    host.residents[0].from_ns = slow.start_ns;
    host.residents[0].until_ns = slow.end_ns;
    struct thread *thread = job_start(beside(&host, (struct turns){0}, light));
    double work_ns = 0;
    while (elapsed_ns(thread) < run_ns) {
        bool is_slow = elapsed_ns(thread) >= slow.start_ns && elapsed_ns(thread) < slow.end_ns;
        thread->job->options.on_gpu = gpu_turns(0, is_slow ? 2 : 1);
        take_step(thread, long_kernel);
        work_ns += (double)(long_kernel.kernel_ns + ROUND_TRIP_NS);
    }
    return (double)job_finish(thread) / work_ns;
}

static void expect_episode(struct gpui_interval slow, uint64_t run_ns, bool light) {
    const struct gpui_report *report = expect_slowdown(run_episode(slow, run_ns, light), 0.03);
    assert_int_equal(report->episodes.list.count, 1);
    const struct gpui_episode *episode = &report->episodes.list.items[0];
    assert_between((double)(episode->when.start_ns - START_NS) - (double)slow.start_ns,
                   -0.3 * GPUI_SECOND, 0.3 * GPUI_SECOND);
    assert_between((double)(episode->when.end_ns - START_NS) - (double)slow.end_ns,
                   -0.3 * GPUI_SECOND, 0.3 * GPUI_SECOND);
    assert_near(gpui_slowdown(&episode->loss, episode->loss.lost_ns), 2.1, 0.1);
    assert_int_equal(report->episodes.source, GPUI_QUIET_ROWS);
    const struct gpui_finding *finding = finding_of(&report->findings, "gpu-time-slice");
    assert_int_equal(finding->culprits.items[0].host_process->pid, NEIGHBOUR);
    assert_near(finding->ns_per_step * report->ledger.units, episode->loss.lost_ns, 0.15);
}

TEST(an_episode_has_its_own_start_end_and_slowdown) {
    expect_episode((struct gpui_interval){2 * GPUI_SECOND, 4 * GPUI_SECOND}, 6 * GPUI_SECOND,
                   false);
}

TEST(an_episode_is_found_at_the_light_level) {
    expect_episode((struct gpui_interval){2 * GPUI_SECOND, 4 * GPUI_SECOND}, 6 * GPUI_SECOND, true);
}

TEST(a_brief_episode_in_a_long_run_is_still_a_finding) {
    expect_episode((struct gpui_interval){40 * GPUI_SECOND, 42 * GPUI_SECOND}, 120 * GPUI_SECOND,
                   false);
}

TEST(kernels_of_one_grid_and_many_lengths_are_not_taken_for_interrupted) {
    struct host host = {.residents = {rival}};
    struct thread *thread = job_start(victim_on(&host));
    double work_ns = 0;
    for (uint64_t step = 0; elapsed_ns(thread) < RUN_NS; step++) {
        thread->job->options.on_gpu = gpu_turns(0, step % 4 ? 1 : 2);
        uint64_t kernel_ns = (30 + unit_random(370)) * GPUI_US;
        plain_step(thread, "product", 40, kernel_ns);
        work_ns += 40 * (double)kernel_ns;
    }
    expect_slowdown((double)job_finish(thread) / work_ns, 0.1);
}

TEST(long_kernels_that_vary_are_not_put_down_to_a_neighbour_that_seldom_runs) {
    struct host host = {.residents = {rival}};
    host.residents[0].gpu_percent = 2;
    struct thread *thread = job_start(victim_on(&host));
    while (elapsed_ns(thread) < 2 * RUN_NS) {
        compute(thread, GPUI_MS);
        plain_step(thread, "product", 4, (500 + unit_random(3000)) * GPUI_US);
    }
    job_finish(thread);
    assert_no_finding(&expect_slowdown(1, 0.02)->findings);
}

// As JAX does: it sleeps on a lock that a callback releases.
static void run_with_callbacks(const struct host *host, struct turns turns, uint64_t compute_ns) {
    struct thread *thread = job_start(beside(host, turns, true));
    while (elapsed_ns(thread) < RUN_NS) {
        launch(thread, "work", 10 * GPUI_MS);
        launch_host_function(thread, 0);
        compute(thread, compute_ns);
        block_on(thread, gpui_between(thread->now_ns, thread->job->streams[0].done_ns),
                 GPUI_WAIT_PARTNER, NULL);
    }
    job_finish(thread);
}

TEST(at_the_light_level_a_sleep_until_a_callback_is_a_wait_for_the_gpu) {
    struct host host = {.residents = {rival}};
    run_with_callbacks(&host, gpu_turns(0, 2), 50 * GPUI_US);
    sole_finding(&expect_slowdown(2.12, 0.1)->findings, "gpu-time-slice", 0.4);
}

TEST(another_threads_sync_does_not_make_that_work_look_quick) {
    struct host host = {.residents = {rival}};
    struct thread *thread = job_start(beside(&host, gpu_turns(0, 2), true));
    struct thread *poller = job_add_thread(thread, 3, 1);
    for (int step = 0; elapsed_ns(thread) < RUN_NS; step++) {
        launch(thread, "work", 10 * GPUI_MS);
        launch_host_function(thread, 0);
        if (step == 20) {
            wait_for_thread(poller, thread);
            compute(poller, GPUI_MS);
            synchronize(poller);
        }
        block_on(thread, gpui_between(thread->now_ns, thread->job->streams[0].done_ns),
                 GPUI_WAIT_PARTNER, NULL);
    }
    job_finish(thread);
    sole_finding(&expect_slowdown(2.12, 0.1)->findings, "gpu-time-slice", 0.4);
}

TEST(at_the_light_level_host_work_after_a_callback_is_no_wait) {
    struct host host = {.residents = {rival}};
    run_with_callbacks(&host, gpu_turns(0, 2), 40 * GPUI_MS);
    assert_no_finding(&expect_slowdown(1, 0.02)->findings);
}

TEST(an_idle_neighbour_is_not_blamed_when_the_job_copies_more) {
    struct host host = {.residents = {{.pid = NEIGHBOUR, .core = 7, .has_context = true}}};
    run_steps(alone_on(&quiet_host), (struct step){.upload_ns = 2 * GPUI_MS});
    struct thread *thread = job_start(victim_on(&host));
    while (elapsed_ns(thread) < RUN_NS) {
        upload(thread, (1500 + unit_random(2000)) * GPUI_US);
        take_step(thread, (struct step){.upload_ns = (1500 + unit_random(2000)) * GPUI_US});
    }
    job_finish(thread);
    assert_int_equal(culprit_count(&comparison_of(VICTIM)->findings), 0);
    assert_no_finding(&report_of("shared", VICTIM)->findings);
}

TEST(work_that_grows_beside_a_busy_neighbour_blames_nobody) {
    struct host host = {.residents = {{.pid = NEIGHBOUR, .core = 7, .load = 1}}};
    struct thread *thread = job_start(victim_on(&host));
    while (elapsed_ns(thread) < 3 * RUN_NS) {
        plain_step(thread, "work", 10, 200 * GPUI_US + elapsed_ns(thread) / 10000);
    }
    job_finish(thread);
    const struct gpui_report *report = expect_slowdown(1, 0.02);
    assert_no_finding(&report->findings);
    assert_int_equal(report->episodes.list.count, 0);
    assert_says(note_of(notes_of(report), "longer-steps")->evidence, "more a step in its kernels");
}

static const struct gpui_report *run_halves(int first_launches, int second_launches) {
    struct thread *thread = job_start(victim_on(&quiet_host));
    while (elapsed_ns(thread) < 4 * GPUI_SECOND) {
        plain_step(thread, "work",
                   elapsed_ns(thread) < 2 * GPUI_SECOND ? first_launches : second_launches,
                   2 * GPUI_MS);
    }
    job_finish(thread);
    return expect_slowdown(1, 0.02);
}

TEST(more_launches_are_no_loss_and_are_named) {
    const char *evidence = note_of(notes_of(run_halves(10, 20)), "longer-steps")->evidence;
    assert_says(evidence, "took 40.0 ms, against 20.0 ms before");
    assert_says(evidence, "20 launches a step, against 10");
}

TEST(steps_that_get_shorter_are_not_noted) {
    assert_false(has_note(notes_of(run_halves(20, 10)), "longer-steps"));
}

// Memory bandwidth that is lost from start to end leaves no mark in the run itself.
static void run_beside_streamers(void) {
    static struct host host;
    host = (struct host){.probe_ns = 170 * GPUI_US};
    host.residents[0] = (struct resident){
        .pid = NEIGHBOUR, .core = 4, .more_threads = 3, .load = 1, .resident_bytes = 900 * MB};
    struct thread *thread = job_start(victim_on(&host));
    finish_steps(thread, (struct step){.compute_ns = 17 * GPUI_MS});
}

TEST(what_one_run_cannot_tell_widens_the_range) {
    run_beside_streamers();
    const struct gpui_loss *loss = &report_of("shared", VICTIM)->episodes.loss;
    assert_between(1.7, gpui_slowdown(loss, loss->least_ns), gpui_slowdown(loss, loss->most_ns));
    assert_true(gpui_slowdown(loss, loss->least_ns) < 1.05);
}

static void run_earlier(struct step step) {
    struct job_options options = alone_on(&quiet_host);
    options.run = "shared";
    struct thread *earlier = job_start(options);
    earlier->job->trace->header.anchor_wall_ns -= 3600 * GPUI_SECOND;
    earlier->job->trace->header.boot_id[0] ^= 1;
    finish_steps(earlier, step);
}

TEST(more_launches_than_in_an_earlier_run_are_named) {
    run_earlier((struct step){.launches = 10, .kernel_ns = GPUI_MS});
    run_steps(victim_on(&quiet_host), (struct step){.launches = 20, .kernel_ns = GPUI_MS});
    const char *evidence = note_of(notes_of(expect_slowdown(1, 0.02)), "longer-steps")->evidence;
    assert_says(evidence, "took 20.0 ms, against 10.0 ms in an earlier run");
    assert_says(evidence, "20 launches a step, against 10");
}

TEST(an_earlier_run_in_the_folder_is_the_baseline) {
    run_earlier((struct step){.compute_ns = 10 * GPUI_MS});
    run_beside_streamers();
    const struct gpui_report *report = expect_slowdown(1.7, 0.03);
    assert_int_equal(report->episodes.source, GPUI_EARLIER_RUN);
    assert_suspect(sole_finding(&report->findings, "memory-bandwidth", 0.3), NEIGHBOUR);
}

TEST(one_launch_more_in_hundreds_is_the_same_work) {
    run_steps(alone_on(&quiet_host), (struct step){.launches = 300, .kernel_ns = 50 * GPUI_US});
    run_steps(victim_on(&quiet_host), (struct step){.launches = 301, .kernel_ns = 50 * GPUI_US});
    assert_false(has_note(notes_of(comparison_of(VICTIM)), "different-work"));
}

TEST(a_pause_for_standard_input_is_no_slowdown) {
    struct thread *thread = job_start(victim_on(&quiet_host));
    for (int step = 0; step < 200; step++) {
        take_step(thread, long_kernel);
        if (step == 100) {
            block_on(thread, 2 * GPUI_SECOND, GPUI_WAIT_INPUT, NULL);
        }
    }
    job_finish(thread);
    const struct gpui_report *report = expect_slowdown(1, 0.02);
    assert_int_equal(report->episodes.list.count, 0);
    assert_true(has_note(notes_of(report), "waits-for-input"));
    assert_says(note_of(notes_of(report), "longer-steps")->evidence, "for its standard input");
}
