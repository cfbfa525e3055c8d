// Time in a blocking MPI call is split into the wait for a later rank, and the transfer.
#include "tests/unit/support/world.h"

static void run_allreduces(struct launch launch, unsigned late, int steps) {
    struct world world = world_start(launch);
    for (int step = 0; step < steps; step++) {
        work_with_late_rank(&world, late);
        mpi_allreduce(&world, ALL_RANKS);
    }
    world_finish(&world);
}

static void expect_wait_for_last_rank(struct launch launch) {
    unsigned late = launch.size - 1;
    run_allreduces(launch, late, STEPS);
    for (unsigned rank = 0; rank < launch.size; rank++) {
        const struct gpui_report *report =
            expect_split(rank, rank == late ? 0 : DELAY_NS, TRANSFER_NS, late);
        assert_false(has_note(notes_of(report), "hidden-collectives"));
    }
}

TEST(a_collective_waits_for_its_last_rank) {
    expect_wait_for_last_rank((struct launch){.size = 3});
}

TEST(a_collective_waits_for_its_last_rank_at_the_light_level) {
    expect_wait_for_last_rank((struct launch){.size = 2, .job.light = true});
}

TEST(a_collective_waits_for_a_host_whose_clock_is_ahead) {
    expect_wait_for_last_rank(
        (struct launch){.size = 4, .per_host = 2, .skew_ns = 5 * GPUI_SECOND});
}

TEST(a_collective_waits_for_a_host_whose_clock_makes_it_look_early) {
    expect_wait_for_last_rank(
        (struct launch){.size = 4, .per_host = 2, .skew_ns = -3 * (int64_t)DELAY_NS});
}

TEST(ranks_that_come_together_wait_for_nobody) {
    run_allreduces((struct launch){.size = 4, .per_host = 2, .skew_ns = GPUI_MS}, MAX_RANKS, STEPS);
    expect_split(0, 0, TRANSFER_NS, 0);
    expect_split(3, 0, TRANSFER_NS, 0);
}

TEST(waits_that_went_to_the_temporary_file_all_count) {
    run_allreduces((struct launch){.size = 3}, 2, 2 * GPUI_LOG_BLOCK_WORDS + 100);
    for (unsigned rank = 0; rank < 2; rank++) {
        const struct gpui_report *report = expect_split(rank, DELAY_NS, TRANSFER_NS, 2);
        // Each wait is long, and so takes three words.
        assert_int_equal(report->profile->job_process->waits[0].blocks.count, 3 * 2);
    }
}

TEST(a_rank_waits_only_within_its_communicator) {
    struct world world = world_start((struct launch){.size = 4});
    for (int step = 0; step < STEPS; step++) {
        work_with_late_rank(&world, 2);
        mpi_allreduce(&world, 0x5);
        mpi_allreduce(&world, 0xa);
    }
    world_finish(&world);
    expect_split(0, DELAY_NS, TRANSFER_NS, 2);
    expect_split(1, 0, TRANSFER_NS, 0);
}

// Rank 0 is the root, and leaves without the others.
static void run_broadcasts(struct launch launch, unsigned late) {
    struct world world = world_start(launch);
    for (uint64_t step = 1; step <= STEPS; step++) {
        work_with_late_rank(&world, late);
        uint64_t sent_ns = age_ns(world.ranks[0]);
        for (unsigned rank = 0; rank < world.size; rank++) {
            mpi_call(world.ranks[rank], GPUI_EXCHANGE_MPI_Bcast,
                     (struct gpui_exchange){.number = step, .group = 1, .group_size = world.size},
                     gpui_max(sent_ns, age_ns(world.ranks[rank])) + TRANSFER_NS);
        }
    }
    world_finish(&world);
}

TEST(a_broadcast_waits_for_its_root) {
    run_broadcasts((struct launch){.size = 3}, 0);
    expect_split(0, 0, TRANSFER_NS, 0);
    expect_split(2, DELAY_NS, TRANSFER_NS, 0);
}

TEST(a_broadcast_does_not_wait_for_a_late_receiver) {
    run_broadcasts((struct launch){.size = 3}, 2);
    expect_split(0, 0, TRANSFER_NS, 0);
    expect_split(1, 0, TRANSFER_NS, 0);
}

TEST(a_root_on_another_host_is_not_guessed_at) {
    run_broadcasts((struct launch){.size = 2, .per_host = 1}, 0);
    const struct gpui_report *report = expect_split(1, 0, DELAY_NS + TRANSFER_NS, 0);
    assert_says(note_of(notes_of(report), "hidden-collectives")->evidence, "share no clock");
}

static struct gpui_exchange to(unsigned rank) {
    return (struct gpui_exchange){.to = rank + 1};
}

static struct gpui_exchange from(unsigned rank) {
    return (struct gpui_exchange){.from = rank + 1};
}

// Each sends to the next, eagerly, and so needs only the one before it.
static void pass_round_ring(struct world *world, bool posts) {
    uint64_t came_ns[MAX_RANKS];
    for (unsigned rank = 0; rank < world->size; rank++) {
        came_ns[rank] = age_ns(world->ranks[rank]) + (posts ? 2 * CALL_NS : 0);
    }
    for (unsigned rank = 0; rank < world->size; rank++) {
        struct thread *thread = world->ranks[rank];
        unsigned next = (rank + 1) % world->size;
        unsigned before = (rank + world->size - 1) % world->size;
        uint64_t end_ns = gpui_max(came_ns[rank], came_ns[before]) + TRANSFER_NS;
        if (posts) {
            mpi_call(thread, GPUI_EXCHANGE_MPI_Irecv, from(before), 0);
            mpi_call(thread, GPUI_EXCHANGE_MPI_Isend, to(next), 0);
            mpi_call(thread, GPUI_EXCHANGE_MPI_Waitall, (struct gpui_exchange){0}, end_ns);
        } else {
            mpi_call(thread, GPUI_EXCHANGE_MPI_Sendrecv,
                     (struct gpui_exchange){.to = next + 1, .from = before + 1}, end_ns);
        }
    }
}

// Once it has settled, the whole ring goes at the late rank's pace, and that rank finds its message
// waiting.
static void expect_ring_to_pass_lateness_on(bool posts) {
    struct world world = world_start((struct launch){.size = 3});
    for (int step = 0; step < 1000; step++) {
        work_with_late_rank(&world, 0);
        pass_round_ring(&world, posts);
    }
    world_finish(&world);
    expect_split(0, 0, TRANSFER_NS, 0);
    expect_split(1, DELAY_NS, TRANSFER_NS, 0);
    const struct gpui_report *last = expect_split(2, DELAY_NS, TRANSFER_NS, 1);
    assert_says(words_of(&last->findings.items[0])->evidence, "waits too, most of all for rank 0");
}

TEST(a_ring_of_sendrecvs_passes_lateness_on) {
    expect_ring_to_pass_lateness_on(false);
}

TEST(a_ring_of_posted_messages_passes_lateness_on) {
    expect_ring_to_pass_lateness_on(true);
}

TEST(a_synchronous_send_waits_for_its_receiver) {
    struct world world = world_start((struct launch){.size = 2});
    for (int step = 0; step < STEPS; step++) {
        work_with_late_rank(&world, 1);
        uint64_t end_ns = last_participant_ns(&world, ALL_RANKS) + TRANSFER_NS;
        mpi_call(world.ranks[0], GPUI_EXCHANGE_MPI_Ssend, to(1), end_ns);
        mpi_call(world.ranks[1], GPUI_EXCHANGE_MPI_Recv, from(0), end_ns);
    }
    world_finish(&world);
    expect_split(0, DELAY_NS, TRANSFER_NS, 1);
    expect_split(1, 0, TRANSFER_NS, 0);
}

static void transfer(struct world *world, unsigned sender, unsigned receiver, uint64_t source) {
    uint64_t end_ns = last_participant_ns(world, 1U << sender | 1U << receiver) + TRANSFER_NS;
    mpi_call(world->ranks[sender], GPUI_EXCHANGE_MPI_Send, to(receiver), end_ns);
    mpi_call(world->ranks[receiver], GPUI_EXCHANGE_MPI_Recv, (struct gpui_exchange){.from = source},
             end_ns);
}

TEST(a_master_waits_for_its_slow_worker_and_the_other_for_the_master) {
    struct world world = world_start((struct launch){.size = 3});
    for (int step = 0; step < STEPS; step++) {
        work_with_late_rank(&world, 2);
        transfer(&world, 1, 0, GPUI_ANY_RANK);
        transfer(&world, 2, 0, GPUI_ANY_RANK);
        transfer(&world, 0, 1, 1);
        transfer(&world, 0, 2, 1);
    }
    world_finish(&world);
    expect_split(0, DELAY_NS - TRANSFER_NS, 4 * TRANSFER_NS, 2);
    expect_split(1, DELAY_NS + TRANSFER_NS, 2 * TRANSFER_NS, 0);
    expect_split(2, TRANSFER_NS, 2 * TRANSFER_NS, 0);
}

TEST(a_wait_that_a_kernel_hides_costs_nothing) {
    struct world world = world_start((struct launch){.size = 2});
    for (int step = 0; step < STEPS; step++) {
        launch(world.ranks[0], "work", 2 * DELAY_NS);
        launch(world.ranks[1], "work", 2 * DELAY_NS);
        compute(world.ranks[1], DELAY_NS);
        mpi_allreduce(&world, ALL_RANKS);
        synchronize(world.ranks[0]);
        synchronize(world.ranks[1]);
    }
    world_finish(&world);
    expect_split(0, 0, 0, 0);
}
