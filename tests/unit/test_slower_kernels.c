// Kernels that take longer are told apart by their reason: clocks, company, or more work.
#include "tests/unit/support/scenario.h"

static const struct step usual = {.launches = 4, .kernel_ns = 600 * GPUI_US};
static const struct step slower = {.launches = 4, .kernel_ns = 900 * GPUI_US};

#define LOST_NS (1200 * GPUI_US)

static const struct resident heater = {
    .pid = NEIGHBOUR, .core = 7, .load = 1, .has_context = true, .gpu = 1, .gpu_percent = 100};

static void run_throttled(uint64_t reasons) {
    struct host host = {
        .residents = {heater, {.pid = BYSTANDER, .core = 4, .load = 1}},
        .cards = {{.clock_mhz = TOP_MHZ * 2 / 3, .clock_reasons = reasons, .celsius = 91}}};
    run_steps(alone_on(&quiet_host), usual);
    run_steps(victim_on(&host), slower);
}

TEST(throttle_for_heat_suspects_who_keeps_another_gpu_busy) {
    run_throttled(GPUI_CLOCK_HEAT);
    const struct gpui_finding *finding =
        sole_finding(&comparison_of(VICTIM)->findings, "gpu-throttle", 0.9);
    assert_suspect(finding, NEIGHBOUR);
    assert_says(words_of(finding)->evidence, "1333 MHz, against 2000");
    assert_says(words_of(finding)->evidence, "heat");
    assert_says(words_of(finding)->evidence, "91 C");
}

TEST(throttle_for_heat_is_priced_without_a_baseline) {
    run_throttled(GPUI_CLOCK_HEAT);
    const gpui_findings *findings = &report_of("shared", VICTIM)->findings;
    assert_near(sole_finding(findings, "gpu-throttle", 0.3)->ns_per_step, LOST_NS, 0.05);
}

TEST(a_power_cap_is_nobodys_fault_and_without_a_baseline_only_a_note) {
    run_throttled(GPUI_CLOCK_POWER_CAP);
    assert_culprit(sole_finding(&comparison_of(VICTIM)->findings, "gpu-throttle", 0.9), NOBODY);
    const struct gpui_report *report = report_of("shared", VICTIM);
    assert_no_finding(&report->findings);
    assert_true(has_note(notes_of(report), "gpu-throttle"));
}

TEST(another_gpus_heat_is_not_the_jobs) {
    struct host host = {
        .residents = {heater},
        .cards = {[1] = {.clock_mhz = 1000, .clock_reasons = GPUI_CLOCK_HEAT, .celsius = 91}}};
    run_steps(alone_on(&quiet_host), usual);
    run_steps(victim_on(&host), slower);
    assert_culprit(sole_finding(&comparison_of(VICTIM)->findings, "more-work", 0.9), NOBODY);
}

TEST(a_low_clock_that_costs_nothing_is_no_finding) {
    run_steps(alone_on(&quiet_host), usual);
    run_steps(victim_on(&(struct host){
                  .cards = {{.clock_mhz = 1500, .clock_reasons = GPUI_CLOCK_HEAT, .celsius = 91}}}),
              usual);
    assert_no_finding(&comparison_of(VICTIM)->findings);
}

static void run_side_by_side(uint64_t gpu_flags, uint8_t neighbours_gpu, struct step step) {
    struct job_options all[] = {alone_on(&quiet_host), victim_on(&quiet_host), traced_neighbour()};
    all[2].gpu = neighbours_gpu;
    for (size_t i = 0; i < GPUI_COUNT_OF(all); i++) {
        all[i].gpu_flags = gpu_flags;
        run_steps(all[i], i ? step : usual);
    }
}

TEST(under_mps_kernels_share_the_gpu) {
    run_side_by_side(GPUI_DEVICE_MPS, 0, slower);
    const struct gpui_finding *finding =
        sole_finding(&comparison_of(VICTIM)->findings, "gpu-sharing", 0.9);
    assert_culprit(finding, NEIGHBOUR);
    assert_says(words_of(finding)->evidence, "MPS");
    const struct gpui_report *report = report_of("shared", VICTIM);
    assert_no_finding(&report->findings);
    assert_true(has_note(notes_of(report), "gpu-sharing"));
}

TEST(under_mps_company_that_costs_nothing_is_no_finding) {
    run_side_by_side(GPUI_DEVICE_MPS, 0, usual);
    assert_no_finding(&comparison_of(VICTIM)->findings);
    assert_no_finding(&report_of("shared", VICTIM)->findings);
}

TEST(under_mps_an_idle_context_is_not_blamed) {
    struct host host = {.residents = {{.pid = BYSTANDER, .has_context = true}}};
    struct job_options all[] = {alone_on(&quiet_host), victim_on(&host)};
    all[0].gpu_flags = all[1].gpu_flags = GPUI_DEVICE_MPS;
    run_steps(all[0], usual);
    run_steps(all[1], slower);
    const gpui_findings *findings = &comparison_of(VICTIM)->findings;
    assert_int_equal(culprit_count(findings), 0);
}

TEST(under_mps_a_busy_untraced_client_is_suspected) {
    struct host host = {.residents = {{.pid = NEIGHBOUR, .core = 7, .load = 1, .has_context = true},
                                      {.pid = BYSTANDER, .has_context = true}}};
    struct job_options all[] = {alone_on(&quiet_host), victim_on(&host)};
    all[0].gpu_flags = all[1].gpu_flags = GPUI_DEVICE_MPS;
    run_steps(all[0], usual);
    run_steps(all[1], slower);
    assert_suspect(sole_finding(&comparison_of(VICTIM)->findings, "gpu-sharing", 0.9), NEIGHBOUR);
}

TEST(under_mig_another_instance_is_a_suspect) {
    run_side_by_side(GPUI_DEVICE_MIG, 1, slower);
    const struct gpui_finding *finding =
        sole_finding(&comparison_of(VICTIM)->findings, "gpu-sharing", 0.9);
    assert_suspect(finding, NEIGHBOUR);
    assert_says(words_of(finding)->evidence, "MIG");
    assert_no_finding(&report_of("shared", VICTIM)->findings);
}

TEST(in_one_mig_instance_jobs_take_turns_and_other_instances_take_none) {
    struct job_options all[] = {alone_on(&quiet_host), victim_on(&quiet_host), traced_neighbour(),
                                traced_neighbour()};
    all[1].on_gpu = gpu_turns(0, 2);
    all[2].on_gpu = gpu_turns(1, 2);
    all[3].pid = BYSTANDER;
    all[3].gpu = 1;
    for (size_t i = 0; i < GPUI_COUNT_OF(all); i++) {
        all[i].gpu_flags = GPUI_DEVICE_MIG;
        run_steps(all[i], usual);
    }
    assert_culprit(sole_finding(&comparison_of(VICTIM)->findings, "gpu-time-slice", 0.9),
                   NEIGHBOUR);
}

static void expect_more_work(struct step before, struct step now, const char *evidence) {
    struct host host = quiet_host;
    host_add(&host, heater);
    run_steps(alone_on(&quiet_host), before);
    run_steps(victim_on(&host), now);
    const struct gpui_finding *finding =
        sole_finding(&comparison_of(VICTIM)->findings, "more-work", 0.9);
    assert_culprit(finding, NOBODY);
    assert_says(words_of(finding)->evidence, evidence);
    assert_no_finding(&report_of("shared", VICTIM)->findings);
}

TEST(more_launches_are_more_work) {
    expect_more_work(usual, (struct step){.launches = 7, .kernel_ns = usual.kernel_ns},
                     "7 launches, against 4");
}

TEST(larger_inputs_are_more_work) {
    expect_more_work(usual, slower, "1.20 ms more");
}

static const struct gpui_comparison *compare_longer_host_work(const char *command) {
    struct job_options options = victim_on(&quiet_host);
    options.command = command;
    run_steps(alone_on(&quiet_host), (struct step){.compute_ns = 3 * GPUI_MS});
    run_steps(options, (struct step){.compute_ns = 6 * GPUI_MS});
    return comparison_of(VICTIM);
}

TEST(longer_host_work_with_other_arguments_is_more_work) {
    const gpui_findings *findings = &compare_longer_host_work("job --size 2")->findings;
    assert_says(words_of(sole_finding(findings, "more-work", 0.9))->evidence, "host work");
}

TEST(longer_host_work_of_the_same_command_acquits_nobody) {
    const struct gpui_comparison *comparison = compare_longer_host_work(NULL);
    assert_no_finding(&comparison->findings);
    assert_near(comparison->unexplained, 1, 1e-9);
}

static const gpui_findings *expect_split(struct step before, struct step now, double more_ns,
                                         double tolerance) {
    struct job_options options = traced_neighbour();
    options.on_gpu = gpu_turns(1, 2);
    run_steps(options, usual);
    options = victim_on(&quiet_host);
    options.on_gpu = gpu_turns(0, 2);
    double lost_ns = run_steps(options, now) - run_steps(alone_on(&quiet_host), before);
    const gpui_findings *findings = &comparison_of(VICTIM)->findings;
    assert_near(finding_of(findings, "more-work")->ns_per_step, more_ns, tolerance);
    assert_near(finding_of(findings, "gpu-time-slice")->ns_per_step, lost_ns - more_ns, tolerance);
    return findings;
}

TEST(larger_inputs_to_long_kernels_beside_a_rival_are_split) {
    expect_split((struct step){.launches = 1, .kernel_ns = 18 * GPUI_MS},
                 (struct step){.launches = 1, .kernel_ns = 36 * GPUI_MS}, 18e6, 0.15);
}

TEST(larger_inputs_beside_a_rival_are_split) {
    const gpui_findings *findings = expect_split(usual, slower, LOST_NS, 0.1);
    assert_culprit(finding_of(findings, "gpu-time-slice"), NEIGHBOUR);
    assert_int_equal(culprit_count(findings), 1);
}

TEST(a_little_more_host_work_with_other_arguments_is_no_finding) {
    struct job_options options = victim_on(&quiet_host);
    options.command = "job --size 2";
    run_steps(alone_on(&quiet_host), (struct step){.compute_ns = 3 * GPUI_MS});
    run_steps(options, (struct step){.compute_ns = 3450 * GPUI_US});
    assert_no_finding(&comparison_of(VICTIM)->findings);
}

TEST(kernels_that_are_a_few_percent_longer_are_not_more_work) {
    run_steps(alone_on(&quiet_host), (struct step){.kernel_ns = 10 * GPUI_MS});
    run_steps(victim_on(&quiet_host), (struct step){.kernel_ns = 10400 * GPUI_US});
    assert_no_finding(&comparison_of(VICTIM)->findings);
}
