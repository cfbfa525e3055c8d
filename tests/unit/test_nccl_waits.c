// Time in NCCL's kernels is split the same way, as far as no other kernel hides it.
#include "tests/unit/support/world.h"
#include "tools/analysis/jobs/collectives.h"

static void run_allreduces(struct launch launch) {
    struct world world = world_start(launch);
    for (int step = 0; step < STEPS; step++) {
        work_with_late_rank(&world, launch.size - 1);
        nccl_allreduce(&world, ALL_RANKS, TRANSFER_NS);
    }
    world_finish(&world);
}

TEST(nccl_waits_for_its_last_rank) {
    run_allreduces((struct launch){.size = 3});
    assert_near(bucket_per_step(expect_split(0, DELAY_NS, TRANSFER_NS, 2), GPUI_BUCKET_KERNEL),
                WORK_NS, 1e-6);
    expect_split(2, 0, TRANSFER_NS, 0);
}

TEST(nccl_waits_for_a_rank_on_a_host_with_another_clock) {
    run_allreduces((struct launch){.size = 4, .per_host = 2, .skew_ns = -7 * (int64_t)GPUI_SECOND});
    expect_split(0, DELAY_NS, TRANSFER_NS, 3);
    expect_split(2, DELAY_NS, TRANSFER_NS, 3);
    expect_split(3, 0, TRANSFER_NS, 0);
}

TEST(nccl_kernels_of_a_tiny_transfer_need_not_end_at_the_same_moment) {
    struct gpui_participant early = {.span = {GPUI_SECOND, DELAY_NS + 20 * GPUI_US},
                                     .on_gpu = true};
    struct gpui_participant late = {.span = {GPUI_SECOND + DELAY_NS, 4 * GPUI_US}, .on_gpu = true};
    gpui_compare_participants(&early, &late);
    assert_int_equal(early.wait_ns, DELAY_NS);
}

TEST(nccl_at_the_light_level_is_noted_as_hidden) {
    run_allreduces((struct launch){.size = 2, .job.light = true});
    assert_says(note_of(notes_of(expect_split(0, 0, 0, 0)), "hidden-collectives")->evidence,
                "may look like work");
}

// Rank 0 starts a kernel of this length along with each collective.
static void run_overlapped(uint64_t hidden_ns) {
    struct world world = world_start((struct launch){.size = 2});
    for (int step = 0; step < STEPS; step++) {
        work_with_late_rank(&world, 1);
        launch(world.ranks[0], "backward", hidden_ns);
        nccl_allreduce(&world, ALL_RANKS, TRANSFER_NS);
        synchronize(world.ranks[0]);
        compute(world.ranks[1], last_participant_ns(&world, ALL_RANKS) - age_ns(world.ranks[1]));
    }
    world_finish(&world);
}

TEST(nccl_counts_only_where_it_outlasts_a_kernel) {
    run_overlapped(DELAY_NS / 4);
    expect_split(0, DELAY_NS * 3 / 4, TRANSFER_NS, 1);
}

TEST(nccl_behind_a_kernel_costs_nothing) {
    run_overlapped(2 * DELAY_NS);
    expect_split(0, 0, 0, 0);
}

// Ranks 0 and 1 make a long transfer, and meanwhile ranks 2 and 3 a short one of their own. Then
// all four meet.
static void expect_two_groups_apart(unsigned per_host) {
    struct world world = world_start((struct launch){.size = 4, .per_host = per_host});
    for (int step = 0; step < STEPS; step++) {
        work_with_late_rank(&world, 3);
        nccl_allreduce(&world, 0x3, 2 * DELAY_NS);
        nccl_allreduce(&world, 0xc, TRANSFER_NS);
        compute(world.ranks[2], DELAY_NS - TRANSFER_NS);
        compute(world.ranks[3], DELAY_NS - TRANSFER_NS);
        nccl_allreduce(&world, ALL_RANKS, TRANSFER_NS);
    }
    world_finish(&world);
    expect_split(2, DELAY_NS, 2 * TRANSFER_NS, 3);
    expect_split(0, 0, 2 * DELAY_NS + TRANSFER_NS, 0);
}

TEST(nccl_groups_on_one_host_do_not_wait_for_each_other) {
    expect_two_groups_apart(4);
}

TEST(nccl_groups_on_two_hosts_do_not_wait_for_each_other) {
    expect_two_groups_apart(2);
}

TEST(nccl_waits_for_a_rank_that_is_in_fewer_groups) {
    struct world world = world_start((struct launch){.size = 3});
    for (int step = 0; step < STEPS; step++) {
        work_with_late_rank(&world, 2);
        nccl_allreduce(&world, 0x3, TRANSFER_NS);
        nccl_allreduce(&world, ALL_RANKS, TRANSFER_NS);
    }
    world_finish(&world);
    const struct gpui_report *report = report_of("shared", FIRST_RANKS_PID);
    const struct gpui_finding *finding = sole_finding(&report->findings, "peer-wait", 0);
    assert_culprit(finding, FIRST_RANKS_PID + 2);
    assert_near(finding->share,
                (double)(DELAY_NS - TRANSFER_NS) / (WORK_NS + DELAY_NS + TRANSFER_NS), 0.03);
}

TEST(nccl_is_matched_by_number_where_one_trace_lost_its_start) {
    enum {
        LOST_STEPS = 7
    };
    struct world world = world_start((struct launch){.size = 2});
    struct thread *late = world.ranks[1];
    struct trace *kept = late->job->trace;
    late->job->trace = trace_start("overwritten", 1);
    for (int step = 0; step < STEPS; step++) {
        if (step == LOST_STEPS) {
            trace_finish(late->job->trace);
            late->job->trace = kept;
            kept->header.overwritten_until_ns = late->now_ns - 1;
            kept->header.dropped[GPUI_CALL_LAUNCH] = 2 * LOST_STEPS;
        }
        work_with_late_rank(&world, 1);
        nccl_allreduce(&world, ALL_RANKS, TRANSFER_NS);
    }
    world_finish(&world);
    const struct gpui_report *report = report_of("shared", FIRST_RANKS_PID);
    const struct gpui_finding *finding = sole_finding(&report->findings, "peer-wait", 0);
    assert_culprit(finding, FIRST_RANKS_PID + 1);
    assert_between(finding->ns_per_step, DELAY_NS * (1 - (LOST_STEPS + 1.0) / STEPS), DELAY_NS);
}

// Each rank launches a graph of a kernel and a collective; rank 1's kernel is the longer.
static void run_graphs(uint32_t flags) {
    struct world world = world_start((struct launch){.size = 2, .job.flags = flags});
    for (int step = 0; step < STEPS; step++) {
        for (unsigned rank = 0; rank < world.size; rank++) {
            struct thread *thread = world.ranks[rank];
            struct gpui_call graph = issue(thread, GPUI_API_cuGraphLaunch,
                                           (struct gpui_call){.stream = STREAM, .object = 1});
            uint64_t start_ns = thread->now_ns + LATENCY_NS;
            uint64_t end_ns = start_ns + WORK_NS + DELAY_NS + TRANSFER_NS;
            if (flags & GPUI_GRAPH_NODES) {
                graph.name = trace_text(thread->job->trace, "work");
                start_ns = run_on_gpu(thread, graph, start_ns, WORK_NS + rank * DELAY_NS);
                graph.name = trace_text(thread->job->trace, NCCL_KERNEL);
                run_on_gpu(thread, graph, start_ns, end_ns - start_ns);
            } else {
                struct gpui_work whole = {.span = {start_ns, end_ns - start_ns},
                                          .correlation = graph.correlation,
                                          .stream = STREAM,
                                          .device = graph.device};
                trace_event(thread->job->trace, JOB_THREADS, GPUI_WORK_GRAPH,
                            (union gpui_fields){.work = whole});
            }
            synchronize_at(thread, STREAM, end_ns);
        }
    }
    world_finish(&world);
}

TEST(nccl_in_a_graph_is_split_where_its_nodes_are_timed) {
    run_graphs(GPUI_GRAPH_NODES);
    assert_false(
        has_note(notes_of(expect_split(0, DELAY_NS, TRANSFER_NS, 1)), "hidden-collectives"));
    expect_split(1, 0, TRANSFER_NS, 0);
}

TEST(nccl_in_a_whole_graph_is_noted_as_hidden) {
    run_graphs(0);
    assert_says(note_of(notes_of(expect_split(0, 0, 0, 0)), "hidden-collectives")->advice,
                "--graphs nodes");
}
