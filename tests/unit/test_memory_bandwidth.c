// Host work that runs slower on its core has suspects only where their activity tracks the loss.
#include "tests/unit/support/scenario.h"

#define CAUSE "memory-bandwidth"
#define PHASE_NS (500 * GPUI_MS)

static const struct step usual = {.compute_ns = 3 * GPUI_MS};
static const struct step slower = {.compute_ns = 6 * GPUI_MS};

static struct resident streamer(uint32_t pid, uint64_t core, uint64_t phase_ns) {
    return (struct resident){
        .pid = pid, .core = core, .load = 1, .resident_bytes = 2000 * MB, .phase_ns = phase_ns};
}

static const gpui_findings *compare_on(struct host host, struct step step) {
    run_steps(alone_on(&quiet_host), usual);
    run_steps(victim_on(&host), step);
    return &comparison_of(VICTIM)->findings;
}

TEST(a_slower_probe_suspects_the_streamer_and_not_a_small_spinner) {
    struct host host = {
        .residents = {streamer(NEIGHBOUR, 7, 0),
                      {.pid = BYSTANDER, .core = 6, .load = 1, .resident_bytes = MB}},
        .probe_ns = 2 * quiet_host.probe_ns};
    assert_suspect(sole_finding(compare_on(host, slower), CAUSE, 0.9), NEIGHBOUR);
}

TEST(a_streamer_that_costs_nothing_is_no_finding) {
    struct host host = {.residents = {streamer(NEIGHBOUR, 7, 0)},
                        .probe_ns = 2 * quiet_host.probe_ns};
    assert_no_finding(compare_on(host, usual));
}

TEST(the_cores_other_hardware_thread_is_suspected) {
    struct host host = {
        .residents = {{.pid = NEIGHBOUR, .core = 6, .load = 1, .resident_bytes = MB},
                      streamer(BYSTANDER, 7, 0)},
        .siblings = "6",
        .probe_ns = quiet_host.probe_ns};
    const struct gpui_finding *finding = sole_finding(compare_on(host, slower), CAUSE, 0.9);
    assert_suspect(finding, NEIGHBOUR);
    assert_says(words_of(finding)->evidence, "CPU 6");
}

TEST(a_neighbour_whose_rests_bring_no_relief_is_cleared) {
    struct host host = {.residents = {streamer(NEIGHBOUR, 7, 0), streamer(BYSTANDER, 6, PHASE_NS)},
                        .probe_ns = 2 * quiet_host.probe_ns};
    assert_suspect(sole_finding(compare_on(host, slower), CAUSE, 0.9), NEIGHBOUR);
}

// The job is slow in the first and third of four phases.
static void run_in_phases(const struct host *host) {
    struct thread *thread = job_start(victim_on(host));
    while (elapsed_ns(thread) < RUN_NS) {
        take_step(thread, elapsed_ns(thread) / PHASE_NS % 2 ? usual : slower);
    }
    job_finish(thread);
}

TEST(quiet_stretches_are_the_baseline_of_a_run_with_none) {
    run_in_phases(&(struct host){.residents = {streamer(NEIGHBOUR, 6, PHASE_NS)}, .siblings = "6"});
    const struct gpui_report *report = report_of("shared", VICTIM);
    assert_suspect(sole_finding(&report->findings, CAUSE, 0.2), NEIGHBOUR);
    assert_near(report->alone_ns, usual.compute_ns, 0.1);
}

TEST(a_job_with_phases_of_its_own_blames_no_steady_neighbour) {
    struct host host = quiet_host;
    host_add(&host, streamer(BYSTANDER, 7, 0));
    run_in_phases(&host);
    assert_no_finding(&report_of("shared", VICTIM)->findings);
}

static const gpui_findings *compare_other_arguments(double probe_ratio) {
    struct host host = {.residents = {streamer(NEIGHBOUR, 7, 0)},
                        .probe_ns = (uint64_t)(probe_ratio * (double)quiet_host.probe_ns)};
    struct job_options options = victim_on(&host);
    options.command = "job --size 2";
    run_steps(alone_on(&quiet_host), usual);
    run_steps(options, slower);
    return &comparison_of(VICTIM)->findings;
}

TEST(other_arguments_do_not_clear_a_streamer_that_plainly_slows_the_probe) {
    assert_suspect(sole_finding(compare_other_arguments(2), CAUSE, 0.9), NEIGHBOUR);
}

TEST(other_arguments_outweigh_a_probe_that_is_a_little_slower) {
    assert_culprit(sole_finding(compare_other_arguments(1.15), "more-work", 0.9), NOBODY);
}

TEST(a_large_daemon_is_no_suspect) {
    struct host host = {.residents = {streamer(BYSTANDER, 7, 0)},
                        .probe_ns = 2 * quiet_host.probe_ns};
    host.residents[0].load = 0.1;
    assert_no_finding(compare_on(host, slower));
}
