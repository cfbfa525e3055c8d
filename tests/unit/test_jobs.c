// Processes are taken for the ranks of one job only where they are.
#include "tests/unit/support/world.h"

enum {
    SECOND_PID = 2000
};

static void run_ranks(struct launch launch, unsigned mask) {
    for (unsigned rank = 0; rank < launch.size; rank++) {
        if (mask >> rank & 1) {
            struct thread *thread = rank_start(launch, rank);
            plain_step(thread, "work", 2, 100 * GPUI_MS);
            job_finish(thread);
        }
    }
}

// The process is in a job with just these ranks of its own launch; 0: in none.
static void expect_job(uint32_t first_pid, unsigned rank, unsigned mask) {
    const struct gpui_job *job = report_of("shared", first_pid + rank)->profile->job_process->job;
    unsigned found = 0;
    for (size_t i = 0; job && i < job->members.count; i++) {
        const struct gpui_header *header = &job->members.items[i]->process->header;
        assert_int_equal(header->pid, first_pid + (uint32_t)header->rank);
        found |= 1U << header->rank;
    }
    assert_int_equal(found, mask);
}

static void expect_two_jobs(struct launch first, struct launch second) {
    second.first_pid = SECOND_PID;
    run_ranks(first, ALL_RANKS);
    run_ranks(second, ALL_RANKS);
    expect_job(FIRST_RANKS_PID, 0, (1U << first.size) - 1);
    expect_job(SECOND_PID, 0, (1U << second.size) - 1);
}

TEST(a_rerun_with_the_same_launch_id_is_another_job) {
    expect_two_jobs((struct launch){.size = 3},
                    (struct launch){.size = 3, .start_ns = GPUI_SECOND});
}

TEST(a_rerun_is_another_job_where_clocks_differ_by_more_than_the_pause) {
    struct launch first = {.size = 4, .per_host = 2, .skew_ns = 15 * GPUI_SECOND};
    struct launch second = first;
    second.start_ns = 10 * GPUI_SECOND;
    expect_two_jobs(first, second);
}

TEST(jobs_at_once_with_one_launch_id_go_by_their_parents) {
    struct launch first = {.size = 2, .parent_pid = 70};
    struct launch second = {.size = 2, .parent_pid = 80, .first_pid = SECOND_PID};
    // They start in the order that would pair them crosswise.
    run_ranks(first, 1);
    second.start_ns = GPUI_MS;
    run_ranks(second, 2);
    first.start_ns = second.start_ns = 2 * GPUI_MS;
    run_ranks(first, 2);
    run_ranks(second, 1);
    expect_job(FIRST_RANKS_PID, 0, 3);
    expect_job(SECOND_PID, 0, 3);
}

TEST(ranks_of_different_launches_do_not_fill_each_others_gaps) {
    run_ranks((struct launch){.size = 4, .id = 1}, 0x3);
    run_ranks((struct launch){.size = 4, .id = 2, .first_pid = SECOND_PID}, 0xc);
    expect_job(FIRST_RANKS_PID, 0, 0x3);
    expect_job(SECOND_PID, 2, 0xc);
}

TEST(a_missing_host_is_not_taken_from_a_run_ten_minutes_later) {
    struct launch launch = {.size = 4, .per_host = 2};
    run_ranks(launch, 0x3);
    launch.first_pid = SECOND_PID;
    launch.start_ns = 600 * GPUI_SECOND;
    run_ranks(launch, 0xc);
    expect_job(FIRST_RANKS_PID, 0, 0x3);
    expect_job(SECOND_PID, 2, 0xc);
}

TEST(a_missing_rank_is_not_taken_from_a_rerun) {
    run_ranks((struct launch){.size = 3}, 0x5);
    run_ranks((struct launch){.size = 3, .first_pid = SECOND_PID, .start_ns = GPUI_SECOND}, 0x7);
    expect_job(FIRST_RANKS_PID, 0, 0x5);
    expect_job(SECOND_PID, 0, 0x7);
}

TEST(a_missing_host_is_not_taken_from_a_rerun) {
    struct launch launch = {.size = 2, .per_host = 1};
    run_ranks(launch, 0x1);
    launch.first_pid = SECOND_PID;
    launch.start_ns = 30 * GPUI_SECOND;
    run_ranks(launch, 0x3);
    expect_job(FIRST_RANKS_PID, 0, 0);
    expect_job(SECOND_PID, 0, 0x3);
}

TEST(waiting_for_a_missing_rank_counts_as_exchange_with_a_note) {
    struct world world = world_start((struct launch){.size = 3});
    for (int step = 0; step < STEPS; step++) {
        work_with_late_rank(&world, 2);
        mpi_allreduce(&world, ALL_RANKS);
    }
    world_finish(&world);
    assert_int_equal(remove(unit_path("shared/node0-1002" GPUI_TRACE_SUFFIX)), 0);
    const struct gpui_report *report = expect_split(0, 0, DELAY_NS + TRANSFER_NS, 0);
    assert_says(note_of(notes_of(report), "hidden-collectives")->evidence, "Only 2 of its 3 ranks");
}
