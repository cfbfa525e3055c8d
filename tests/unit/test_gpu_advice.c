// MPS, another GPU and a higher cap are advised only where they help and hurt nobody.
#include "tests/unit/support/live_host.h"
#include "tests/unit/support/scenario.h"

#define MPS "nvidia-cuda-mps-control -d"

static const struct step sparse = {
    .compute_ns = 9 * GPUI_MS, .launches = 100, .kernel_ns = 19 * GPUI_US};
static const struct step dense = {.launches = 100, .kernel_ns = 40 * GPUI_US};
static const struct resident light_rival = {
    .pid = NEIGHBOUR, .core = 7, .load = 1, .has_context = true, .gpu_percent = 30};

static const char *advice_in_turns(struct job_options options, struct step step) {
    options.on_gpu = gpu_turns(0, 2);
    run_steps(options, step);
    return words_of(finding_of(&report_of("shared", VICTIM)->findings, "gpu-time-slice"))->advice;
}

static const char *advice_beside_rival(struct resident rival, const char *mapped_file,
                                       struct step step) {
    live_host_start(0, NULL);
    live_host_add((struct live_process){
        .pid = NEIGHBOUR, .uid = rival.user ? USERS_UID : 0, .mapped_file = mapped_file});
    return advice_in_turns(victim_on(&(struct host){.residents = {rival}}), step);
}

TEST(mps_is_advised_with_a_private_pipe_for_two_light_jobs_of_one_user) {
    const char *advice = advice_beside_rival(light_rival, NULL, sparse);
    assert_says(advice, "`export CUDA_MPS_PIPE_DIRECTORY=$(mktemp -d)` and then `" MPS "`");
    assert_says(advice, "restart the jobs");
}

TEST(mps_is_not_advised_against_another_user) {
    struct resident rival = light_rival;
    rival.user = "ana";
    assert_omits(advice_beside_rival(rival, NULL, sparse), "MPS");
}

TEST(mps_is_not_advised_against_a_rival_that_fills_the_gpu) {
    struct resident rival = light_rival;
    rival.gpu_percent = 85;
    assert_omits(advice_beside_rival(rival, NULL, sparse), "MPS");
}

TEST(mps_is_not_advised_to_a_job_that_fills_the_gpu) {
    assert_omits(advice_beside_rival(light_rival, NULL, dense), "MPS");
}

TEST(mps_is_not_advised_against_graphics) {
    assert_omits(advice_beside_rival(light_rival, "/usr/lib/libGLX_nvidia.so.0", sparse), "MPS");
}

TEST(a_busy_gpu_with_no_visible_client_is_not_called_idle) {
    struct host host = {.residents = {light_rival}, .cards = {[1] = {.busy_percent = 100}}};
    struct job_options options = victim_on(&host);
    options.sees_next_gpu = true;
    assert_omits(advice_in_turns(options, dense), gpu_uuid(1));
}

TEST(a_rank_is_not_told_to_hide_the_gpus_of_the_others) {
    struct job_options options = victim_on(&(struct host){.residents = {light_rival}});
    options.sees_next_gpu = true;
    options.on_gpu = gpu_turns(0, 2);
    struct thread *thread = job_start(options);
    thread->job->trace->header.rank = 0;
    thread->job->trace->header.world_size = 2;
    finish_steps(thread, dense);
    const char *advice =
        words_of(finding_of(&report_of("shared", VICTIM)->findings, "gpu-time-slice"))->advice;
    assert_says(advice, gpu_uuid(1));
    assert_omits(advice, "CUDA_VISIBLE_DEVICES");
}

static const struct gpui_report *report_under_cap(struct host host) {
    host.cards[0].clock_mhz = TOP_MHZ * 2 / 3;
    host.cards[0].clock_reasons = GPUI_CLOCK_POWER_CAP;
    run_steps(victim_on(&host), dense);
    return report_of("shared", VICTIM);
}

TEST(a_higher_cap_is_advised_for_one_gpu) {
    assert_says(note_of(notes_of(report_under_cap(quiet_host)), "gpu-throttle")->advice,
                unit_defer(free, gpui_format("`nvidia-smi -i %s -pl WATTS`", gpu_uuid(0))));
}

TEST(a_higher_cap_is_not_advised_where_a_neighbour_draws_the_power) {
    const struct gpui_report *report = report_under_cap((struct host){.residents = {light_rival}});
    assert_omits(note_of(notes_of(report), "gpu-throttle")->advice, "-pl");
}

TEST(one_hot_sample_does_not_turn_a_power_cap_into_heat) {
    const struct gpui_report *report =
        report_under_cap((struct host){.cards = {{.hot_at_ns = GPUI_SECOND}}});
    assert_between(share_of(&report->findings, "gpu-throttle"), 0, 0.02);
    const char *evidence = note_of(notes_of(report), "gpu-throttle")->evidence;
    assert_says(evidence, "For 5% of its kernels' time, NVML gave the reason: heat.");
    assert_says(evidence, "For 95% of its kernels' time, NVML gave the reason: its power cap.");
}
