// Time spent blocked is told apart by what was waited for: a disk, lost pages, or the network.
#include "tests/unit/support/scenario.h"

// The disk moves 200 MB/s in all, and a reader beside the job takes two thirds of that.
static const struct step reading_alone = {.read_ns = 5100 * GPUI_US, .read_bytes = MB};
static const struct step reading_shared = {.read_ns = 15300 * GPUI_US, .read_bytes = MB};
static const struct host alone_with_disk = {.own_bytes_per_second = 194 * MB};

static struct resident reader(uint32_t pid, const char *disk, const char *user) {
    return (struct resident){.pid = pid,
                             .user = user,
                             .core = 7,
                             .load = 0.05,
                             .disk = disk,
                             .bytes_per_second = 130 * MB};
}

static const struct gpui_finding *read_beside(struct resident first, struct resident second) {
    struct host host = {.residents = {first, second}, .own_bytes_per_second = 65 * MB};
    run_steps(alone_on(&alone_with_disk), reading_alone);
    run_steps(victim_on(&host), reading_shared);
    return sole_finding(&comparison_of(VICTIM)->findings, "disk-wait", 0.9);
}

TEST(disk_wait_names_the_reader_of_the_same_disk) {
    const struct gpui_finding *finding =
        read_beside(reader(NEIGHBOUR, JOBS_DISK, NULL), reader(BYSTANDER, OTHER_DISK, NULL));
    assert_culprit(finding, NEIGHBOUR);
    assert_says(words_of(finding)->evidence, JOBS_DISK);
    const struct gpui_report *report = report_of("shared", VICTIM);
    assert_culprit(sole_finding(&report->findings, "disk-wait", 0.6), NEIGHBOUR);
    assert_near(report->alone_ns, reading_alone.read_ns, 0.1);
}

TEST(disk_wait_spares_the_reader_of_another_disk) {
    assert_culprit(read_beside(reader(BYSTANDER, OTHER_DISK, NULL), (struct resident){0}), NOBODY);
    const struct gpui_report *report = report_of("shared", VICTIM);
    assert_no_finding(&report->findings);
    assert_true(has_note(notes_of(report), "disk-wait"));
}

TEST(disk_wait_only_suspects_another_user) {
    struct resident spinner = {.pid = BYSTANDER, .user = "ana", .core = 6, .load = 1};
    assert_suspect(read_beside(reader(NEIGHBOUR, JOBS_DISK, "ana"), spinner), NEIGHBOUR);
}

TEST(disk_wait_spares_another_user_on_another_disk) {
    assert_culprit(
        read_beside(reader(NEIGHBOUR, JOBS_DISK, NULL), reader(BYSTANDER, OTHER_DISK, "ana")),
        NEIGHBOUR);
}

TEST(disk_wait_is_followed_to_a_worker) {
    struct host host = {.residents = {reader(NEIGHBOUR, JOBS_DISK, NULL)},
                        .own_bytes_per_second = 65 * MB};
    double alone_ns = run_with_loader(alone_on(&alone_with_disk), (struct turns){0}, reading_alone);
    run_with_loader(victim_on(&host), (struct turns){0}, reading_shared);
    const struct gpui_finding *finding =
        sole_finding(&comparison_of(VICTIM)->findings, "disk-wait", 0.9);
    assert_culprit(finding, NEIGHBOUR);
    assert_says(words_of(finding)->evidence, "loaders");
    assert_near(report_of("shared", VICTIM)->alone_ns, alone_ns, 0.1);
}

TEST(reading_more_is_more_work) {
    run_steps(alone_on(&alone_with_disk), reading_alone);
    run_steps(victim_on(&alone_with_disk),
              (struct step){.read_ns = reading_shared.read_ns, .read_bytes = 3 * MB});
    assert_culprit(sole_finding(&comparison_of(VICTIM)->findings, "more-work", 0.9), NOBODY);
}

// Alone, the same reads come from the page cache.
static const struct gpui_finding *lose_cache(struct host host, uint64_t neighbours_bytes) {
    struct step step = {.read_bytes = MB, .compute_ns = 2 * GPUI_MS};
    run_steps(alone_on(&quiet_host), step);
    step.read_ns = 5100 * GPUI_US;
    host.own_bytes_per_second = 140 * MB;
    host.reclaimed_bytes = 500 * MB;
    host.group.memory_stall_ns = 710 * GPUI_MS;
    host_add(&host,
             (struct resident){
                 .pid = NEIGHBOUR, .core = 7, .load = 0.2, .resident_bytes = neighbours_bytes});
    host_add(&host,
             (struct resident){.pid = BYSTANDER, .core = 6, .load = 1, .resident_bytes = 5 * MB});
    run_steps(victim_on(&host), step);
    sole_finding(&report_of("shared", VICTIM)->findings, "memory-pressure", 0.6);
    return sole_finding(&comparison_of(VICTIM)->findings, "memory-pressure", 0.9);
}

TEST(reclaim_suspects_who_took_the_memory) {
    assert_suspect(lose_cache(quiet_host, 30000 * MB), NEIGHBOUR);
}

TEST(reclaim_suspects_nobody_who_holds_little) {
    assert_culprit(lose_cache(quiet_host, 50 * MB), NOBODY);
}

TEST(a_cgroup_at_its_memory_limit_blames_no_neighbour) {
    const struct gpui_finding *finding = lose_cache(
        (struct host){.group = {.memory_limit_bytes = 2000 * MB, .memory_bytes = 1990 * MB}},
        30000 * MB);
    assert_culprit(finding, NOBODY);
    assert_says(words_of(finding)->evidence, "limit of 2000 MB");
}

static const struct step fast_fetch = {.fetch_ns = 2100 * GPUI_US, .compute_ns = GPUI_MS};
static const struct step slow_fetch = {.fetch_ns = 8300 * GPUI_US, .compute_ns = GPUI_MS};

static void expect_network_wait(void) {
    const struct gpui_finding *finding =
        sole_finding(&comparison_of(VICTIM)->findings, "network-wait", 0.9);
    assert_culprit(finding, NOBODY);
    assert_says(words_of(finding)->evidence, REMOTE);
    assert_culprit(sole_finding(&report_of("shared", VICTIM)->findings, "network-wait", 0.7),
                   NOBODY);
}

TEST(network_wait_names_the_other_end_and_no_busy_neighbour) {
    run_steps(alone_on(&quiet_host), fast_fetch);
    run_steps(victim_on(&(struct host){.residents = {reader(BYSTANDER, JOBS_DISK, NULL)}}),
              slow_fetch);
    expect_network_wait();
}

TEST(network_wait_is_followed_to_a_worker) {
    run_with_loader(alone_on(&quiet_host), (struct turns){0}, fast_fetch);
    run_with_loader(victim_on(&quiet_host), (struct turns){0}, slow_fetch);
    expect_network_wait();
}
