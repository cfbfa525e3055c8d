// Many hosts give one summary, and blame for a shared resource stays on its host.
#include "tests/unit/support/world.h"
#include "tools/output/report_order.h"

enum {
    HOSTS = 64,
    PER_HOST = 8,
    RANKS = HOSTS * PER_HOST,
    SLOW_HOST = 37,
    SLOW_RANK = SLOW_HOST * PER_HOST + 5,
    LAUNCHES = 4,
};

// The hosts' pids, cores, clocks and even UUIDs are alike.
static const struct launch cluster = {
    .size = RANKS, .per_host = PER_HOST, .pids_repeat = true, .skew_ns = 3 * GPUI_MS};

// The slow rank is played first, and sets the times at which the collectives end.
static void run_rank(unsigned rank, uint64_t ends_ns[STEPS]) {
    struct launch launch = cluster;
    launch.job.on_gpu = rank == SLOW_RANK ? gpu_turns(0, 2) : (struct turns){0};
    struct thread *thread = rank_start(launch, rank);
    for (uint64_t step = 0; step < STEPS; step++) {
        plain_step(thread, "work", LAUNCHES, WORK_NS);
        ends_ns[step] = rank == SLOW_RANK ? age_ns(thread) + TRANSFER_NS : ends_ns[step];
        mpi_call(thread, GPUI_EXCHANGE_MPI_Allreduce,
                 (struct gpui_exchange){.number = step + 1, .group = 1, .group_size = RANKS},
                 ends_ns[step]);
    }
    job_finish(thread);
}

static void run_neighbour(unsigned host) {
    struct job_options options = traced_neighbour();
    options.gpu = SLOW_RANK % PER_HOST;
    options.on_gpu = gpu_turns(1, 2);
    struct thread *thread = job_start(options);
    move_to_host(thread, host);
    finish_steps(thread, (struct step){.launches = 20, .kernel_ns = GPUI_MS});
}

static void expect_to_wait_for(struct gpui_reporter *reporter, struct gpui_job_process *job_process,
                               const struct gpui_job_process *slow) {
    const struct gpui_rank_summary *rank_summary = gpui_rank_summary_of(reporter, job_process);
    double sum_ns = 0;
    for (int bucket = 0; bucket < GPUI_BUCKETS; bucket++) {
        sum_ns += rank_summary->bucket_ns[bucket];
    }
    assert_near(sum_ns, rank_summary->step_ns, 1e-9);
    assert_near(rank_summary->bucket_ns[GPUI_BUCKET_EXCHANGE], TRANSFER_NS, 0.01);
    if (job_process != slow) {
        assert_ptr_equal(rank_summary->awaited, slow);
        assert_null(rank_summary->cause);
    }
}

TEST(sixty_four_hosts_give_one_profile_with_the_worst_rank_first) {
    uint64_t ends_ns[STEPS] = {0};
    for (unsigned i = 0; i < RANKS; i++) {
        run_rank((SLOW_RANK + i) % RANKS, ends_ns);
    }
    run_neighbour(SLOW_HOST);
    gpui_report_groups groups = gpui_group_reports(reporter_of(open_run("shared"), NULL));
    assert_int_equal(groups.count, 2);
    const struct gpui_report_group *group = &groups.items[groups.items[0].job ? 0 : 1];
    assert_int_equal(group->job_processes.count, RANKS);
    assert_int_equal(group->hosts, HOSTS);
    struct gpui_job_process *slow = group->job_processes.items[0];
    assert_int_equal(slow->process->header.rank, SLOW_RANK);
    for (size_t i = 0; i < RANKS; i++) {
        expect_to_wait_for(group->reporter, group->job_processes.items[i], slow);
    }

    struct gpui_report report = gpui_make_report(group->reporter, slow);
    const struct gpui_finding *finding = sole_finding(&report.findings, "gpu-time-slice", 0.3);
    assert_culprit(finding, NEIGHBOUR);
    assert_string_equal(finding->culprits.items[0].host_process->traced->header.host, "node37");
    gpui_report_free(&report);

    // It has the pid of the slow rank, which is its culprit all the same.
    report = gpui_make_report(group->reporter, group->job->members.items[SLOW_RANK % PER_HOST]);
    finding = sole_finding(&report.findings, "peer-wait", 0.3);
    assert_int_equal(finding->culprits.count, 1);
    assert_ptr_equal(finding->culprits.items[0].host_process->traced, slow->process);
    assert_says(words_of(finding)->evidence, "gpu-time-slice, caused by pid 300");
    gpui_report_free(&report);
    gpui_groups_free(&groups);
}

TEST(a_likely_culprit_on_another_host_is_not_blamed) {
    uint64_t ends_ns[STEPS] = {0};
    run_rank(SLOW_RANK, ends_ns);
    run_neighbour(SLOW_HOST + 1);
    const struct gpui_report *report = report_of("shared", FIRST_RANKS_PID + SLOW_RANK % PER_HOST);
    assert_int_equal(report->ledger.rows->neighbours.count, 0);
    assert_int_equal(culprit_count(&report->findings), 0);
}
