// A rank that waits is told what held the late one up.
#include "tests/unit/support/world.h"

static const struct gpui_finding *wait_of_first_rank(void) {
    return sole_finding(&report_of("shared", FIRST_RANKS_PID)->findings, "peer-wait", 0.1);
}

TEST(a_late_rank_with_more_work_is_told_to_even_it_out) {
    struct world world = world_start((struct launch){.size = 2});
    for (int step = 0; step < STEPS; step++) {
        plain_step(world.ranks[0], "work", 1, WORK_NS);
        plain_step(world.ranks[1], "work", 1, WORK_NS + DELAY_NS);
        mpi_allreduce(&world, ALL_RANKS);
    }
    world_finish(&world);
    const struct gpui_finding *finding = wait_of_first_rank();
    assert_says(words_of(finding)->evidence,
                "100% of the waiting is for rank 1 (pid 1001 on node0)");
    assert_says(words_of(finding)->evidence, "2.00 ms more of a step in its kernels");
    assert_says(words_of(finding)->advice, "Even out");
    assert_near(finding->alone_ns, DELAY_NS, 1e-6);
}

TEST(a_late_rank_passes_on_its_cause_and_its_culprit) {
    struct world world = world_start((struct launch){.size = 2});
    world.ranks[1]->job->options.on_gpu = gpu_turns(0, 2);
    for (int step = 0; step < STEPS; step++) {
        plain_step(world.ranks[0], "work", 4, WORK_NS);
        plain_step(world.ranks[1], "work", 4, WORK_NS);
        mpi_allreduce(&world, ALL_RANKS);
    }
    world_finish(&world);
    struct job_options options = traced_neighbour();
    options.gpu = 1;
    options.on_gpu = gpu_turns(1, 2);
    struct thread *neighbour = job_start(options);
    move_to_host(neighbour, 0);
    finish_steps(neighbour, (struct step){.launches = 20, .kernel_ns = GPUI_MS});

    const struct gpui_finding *finding = wait_of_first_rank();
    assert_culprit(finding, FIRST_RANKS_PID + 1);
    assert_says(words_of(finding)->evidence, "to gpu-time-slice, caused by pid 300");
    assert_near(report_of("shared", FIRST_RANKS_PID)->alone_ns, 4 * WORK_NS + TRANSFER_NS, 0.1);
}

TEST(ranks_that_take_turns_at_being_late_are_said_to) {
    struct world world = world_start((struct launch){.size = 2});
    for (unsigned step = 0; step < 4 * STEPS; step++) {
        work_with_late_rank(&world, step % 2);
        mpi_allreduce(&world, ALL_RANKS);
    }
    world_finish(&world);
    const struct gpui_finding *finding = wait_of_first_rank();
    assert_near(finding->ns_per_step, 0.5 * DELAY_NS, 0.02);
    assert_says(words_of(finding)->evidence, "take turns at being late");
}
