// Waiting for a core is told apart by its reason: a quota, a narrow binding, or others on the core.
#include "tests/unit/support/scenario.h"

static const struct step host_work = {.compute_ns = 7 * GPUI_MS};
static const struct resident hog = {.pid = NEIGHBOUR, .core = VICTIMS_CORE, .load = 0.5};

// Each of its threads has a core of its own, and the main one's work is the step.
static double run_pool(struct job_options options, unsigned threads) {
    struct thread *thread = job_start(options);
    for (unsigned i = 1; i < threads; i++) {
        struct thread *member = job_add_thread(thread, options.core + i, 0);
        member->on_core = options.on_core;
        while (elapsed_ns(member) < RUN_NS) {
            compute(member, GPUI_MS);
        }
    }
    return finish_steps(thread, host_work);
}

// Four threads use up a quota of two cores in half of each period. The cgroup's count lags theirs.
static double run_under_quota(void) {
    struct host host = {
        .residents = {{.pid = NEIGHBOUR, .core = 0, .more_threads = 1, .load = 1},
                      {.pid = BYSTANDER, .core = 2, .more_threads = 5, .load = 0.4}},
        .group = {.quota_us = 200000,
                  .period_us = 100000,
                  .throttled_periods = 10,
                  .throttled_ns = 1750 * GPUI_MS}};
    struct job_options options = victim_on(&host);
    options.affinity = "0-7";
    options.on_core = (struct turns){.turn_ns = 50 * GPUI_MS, .job_processes = 2};
    return run_pool(options, 4);
}

TEST(quota_blames_no_neighbour) {
    double lost_ns = run_under_quota() - run_pool(alone_on(&quiet_host), 4);
    const struct gpui_finding *finding =
        sole_finding(&comparison_of(VICTIM)->findings, "cpu-quota", 0.9);
    assert_near(finding->ns_per_step, lost_ns, 0.1);
    assert_culprit(finding, NOBODY);
    assert_says(words_of(finding)->evidence, "quota of 2 cores");
    assert_says(words_of(finding)->advice, "OMP_NUM_THREADS=2");
}

TEST(quota_is_found_without_a_baseline_and_would_hold_alone_too) {
    double step_ns = run_under_quota();
    const struct gpui_report *report = report_of("shared", VICTIM);
    assert_culprit(sole_finding(&report->findings, "cpu-quota", 0.45), NOBODY);
    assert_near(report->alone_ns, step_ns, 0.05);
}

TEST(a_quota_that_never_bites_does_not_excuse_a_neighbour) {
    struct host host = {.residents = {hog}, .group = {.quota_us = 200000, .period_us = 100000}};
    struct job_options options = victim_on(&host);
    options.on_core = core_turns(0, 2);
    run_steps(options, host_work);
    assert_culprit(sole_finding(&report_of("shared", VICTIM)->findings, "cpu-wait", 0.45),
                   NEIGHBOUR);
}

// The main thread and two workers, which have inherited its one core or else have one each.
static double run_with_workers(struct job_options options, bool pinned) {
    options.on_core = core_turns(0, pinned ? 3 : 1);
    struct thread *thread = job_start(options);
    for (unsigned i = 1; i < 3; i++) {
        struct thread *worker = job_add_thread(thread, options.core + (pinned ? 0 : i), 0);
        worker->worker_pid = options.pid + i;
        worker->on_core = core_turns(i, pinned ? 3 : 1);
        compute(worker, pinned ? RUN_NS / 3 : RUN_NS);
    }
    return finish_steps(thread, host_work);
}

TEST(narrow_affinity_is_its_own_culprit) {
    double lost_ns = run_with_workers(victim_on(&quiet_host), true) -
                     run_with_workers(alone_on(&quiet_host), false);
    const struct gpui_finding *finding =
        sole_finding(&comparison_of(VICTIM)->findings, "narrow-affinity", 0.9);
    assert_near(finding->ns_per_step, lost_ns, 0.1);
    assert_culprit(finding, VICTIM);
    assert_says(words_of(finding)->advice, "more cores, such as 2,6-7.");
    finding = sole_finding(&report_of("shared", VICTIM)->findings, "narrow-affinity", 0.6);
    assert_near(finding->ns_per_step, lost_ns, 0.1);
}

TEST(own_threads_on_a_full_host_are_cpu_wait) {
    struct host host = {.residents = {{.pid = NEIGHBOUR, .core = 0, .more_threads = 1, .load = 1},
                                      {.pid = BYSTANDER, .core = 3, .more_threads = 4, .load = 1}}};
    run_with_workers(victim_on(&host), true);
    assert_culprit(sole_finding(&report_of("shared", VICTIM)->findings, "cpu-wait", 0.6), VICTIM);
}

TEST(narrow_affinity_under_a_scheduler_offers_no_other_core) {
    struct job_options options = victim_on(&quiet_host);
    options.flags = GPUI_SCHEDULED;
    run_with_workers(options, true);
    const char *advice =
        words_of(finding_of(&report_of("shared", VICTIM)->findings, "narrow-affinity"))->advice;
    assert_omits(advice, "more cores");
    assert_says(advice, "scheduler");
}

// Three workers, each with a thread on each of the four cores that are left to them.
TEST(siblings_with_a_thread_for_each_core_are_named_with_the_count_to_set) {
    struct host host = {
        .residents = {{.pid = NEIGHBOUR, .core = 2, .more_threads = 3, .load = 1.0 / 3},
                      {.pid = NEIGHBOUR + 10, .core = 2, .more_threads = 3, .load = 1.0 / 3},
                      {.pid = BYSTANDER, .core = 0, .more_threads = 1, .load = 1},
                      {.pid = BYSTANDER + 10, .core = 6, .more_threads = 1, .load = 1}}};
    struct job_options options = victim_on(&host);
    options.affinity = "2-5";
    options.on_core = core_turns(0, 3);
    double lost_ns = run_pool(options, 4) - run_pool(alone_on(&quiet_host), 4);
    const gpui_findings *findings = &comparison_of(VICTIM)->findings;
    const struct gpui_finding *finding = sole_finding(findings, "cpu-wait", 0.9);
    assert_near(finding->ns_per_step, lost_ns, 0.1);
    assert_between(share_blamed(findings, "cpu-wait", NEIGHBOUR), 0.45, 0.55);
    assert_between(share_blamed(findings, "cpu-wait", NEIGHBOUR + 10), 0.45, 0.55);
    assert_says(words_of(finding)->evidence, "it has 8, and 16.0 threads wanted one");
    assert_says(words_of(finding)->advice, "OMP_NUM_THREADS=1`");
    assert_near(report_of("shared", VICTIM)->alone_ns, host_work.compute_ns, 0.1);
}

TEST(a_job_is_followed_to_its_starved_worker) {
    struct host host = {.residents = {{.pid = NEIGHBOUR, .core = VICTIMS_CORE + 1, .load = 0.5},
                                      {.pid = BYSTANDER, .core = 0, .load = 1}}};
    double alone_ns = run_with_loader(alone_on(&quiet_host), (struct turns){0}, host_work);
    run_with_loader(victim_on(&host), core_turns(0, 2), host_work);
    const struct gpui_finding *finding =
        sole_finding(&comparison_of(VICTIM)->findings, "cpu-wait", 0.9);
    assert_culprit(finding, NEIGHBOUR);
    assert_says(words_of(finding)->advice, "taskset -c 7 COMMAND");
    assert_near(report_of("shared", VICTIM)->alone_ns, alone_ns, 0.1);
}

static const char *advice_beside_hog(const char *granted_cores, uint32_t flags) {
    struct host host = {.residents = {hog, {.pid = BYSTANDER, .core = 4, .load = 1}},
                        .granted_cores = granted_cores};
    struct job_options options = victim_on(&host);
    options.flags = flags;
    options.on_core = core_turns(0, 2);
    run_steps(options, host_work);
    return words_of(finding_of(&report_of("shared", VICTIM)->findings, "cpu-wait"))->advice;
}

TEST(advice_names_an_idle_core_of_the_cpuset) {
    assert_says(advice_beside_hog("2-4", 0), "taskset -c 3 COMMAND");
}

TEST(advice_names_an_idle_core_of_a_schedulers_cpuset) {
    assert_says(advice_beside_hog("2-4", GPUI_SCHEDULED), "taskset -c 3 COMMAND");
}

TEST(advice_names_no_core_outside_the_cpuset) {
    assert_omits(advice_beside_hog("2,4", 0), "taskset");
}

TEST(advice_names_no_core_where_a_scheduler_grants_by_binding) {
    assert_omits(advice_beside_hog(NULL, GPUI_SCHEDULED), "taskset");
}

static const gpui_findings *findings_on_a_shared_core(const struct host *host) {
    struct job_options options = victim_on(host);
    options.on_core = core_turns(0, 2);
    run_steps(options, host_work);
    return &report_of("shared", VICTIM)->findings;
}

static const struct resident passer_by = {.pid = BYSTANDER, .core = VICTIMS_CORE, .load = 0.01};

TEST(a_passer_by_on_the_core_is_no_culprit) {
    assert_int_equal(
        culprit_count(findings_on_a_shared_core(&(struct host){.residents = {hog, passer_by}})), 1);
}

TEST(a_passer_by_does_not_stand_for_a_hog_that_was_last_seen_on_another_core) {
    struct host host = {.residents = {{.pid = NEIGHBOUR, .core = 6, .load = 1}, passer_by}};
    const gpui_findings *findings = findings_on_a_shared_core(&host);
    assert_between(share_blamed(findings, "cpu-wait", NEIGHBOUR), 0.4, 1);
    assert_between(share_blamed(findings, "cpu-wait", BYSTANDER), 0, 0.03);
}

TEST(a_light_thread_does_not_make_a_job_on_a_full_host_its_own_culprit) {
    struct host host = {
        .residents = {{.pid = NEIGHBOUR, .core = VICTIMS_CORE, .load = 0.4},
                      {.pid = BYSTANDER, .core = 0, .more_threads = 1, .load = 1},
                      {.pid = BYSTANDER + 10, .core = 3, .more_threads = 4, .load = 1}}};
    struct job_options options = victim_on(&host);
    options.on_core = core_turns(0, 2);
    struct thread *thread = job_start(options);
    struct thread *helper = job_add_thread(thread, options.core, 0);
    helper->on_core = (struct turns){0};
    while (elapsed_ns(helper) < RUN_NS) {
        sleep_for(helper, 9 * GPUI_MS);
        compute(helper, GPUI_MS);
    }
    finish_steps(thread, host_work);
    assert_culprit(finding_of(&report_of("shared", VICTIM)->findings, "cpu-wait"), NEIGHBOUR);
}

TEST(longer_host_work_is_no_spinning_for_a_thread_that_hardly_waits) {
    run_pool(alone_on(&quiet_host), 2);
    struct host host = {.residents = {{.pid = BYSTANDER, .core = VICTIMS_CORE + 1, .load = 0.1}}};
    struct thread *thread = job_start(victim_on(&host));
    struct thread *member = job_add_thread(thread, VICTIMS_CORE + 1, 0);
    member->on_core = core_turns(0, 2);
    member->on_core.until_ns = START_NS + RUN_NS / 5;
    while (elapsed_ns(member) < RUN_NS) {
        compute(member, GPUI_MS);
    }
    finish_steps(thread, (struct step){.compute_ns = 2 * host_work.compute_ns});
    assert_no_finding(&comparison_of(VICTIM)->findings);
}
