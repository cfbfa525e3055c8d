// What a job spends on recovering from refusals goes to those who held the memory, by their bytes.
#include "tests/unit/support/allocator.h"
#include "tools/analysis/causes/gpu_memory.h"

#define CAUSE "gpu-memory"
#define HELD_BYTES (73 * GB)
#define ROOM_BYTES (6 * GB)
#define KERNEL_NS GPUI_MS
#define ALONE_NS (KERNEL_NS + ROUND_TRIP_NS)

struct program {
    unsigned pieces;
    uint64_t host_ns;       // with it, the host runs ahead, and waits only every fourth step
    uint64_t crowded_at_ns; // until then it has the GPU to itself
};

// Returns its mean step.
static double run(struct job_options options, uint64_t room_bytes, struct program program) {
    struct allocator allocator = {
        .thread = job_start(options), .room_bytes = CARD_BYTES, .pieces = program.pieces};
    struct thread *thread = allocator.thread;
    unsigned steps = 0;
    for (; elapsed_ns(thread) < RUN_NS; steps++) {
        bool is_crowded = elapsed_ns(thread) >= program.crowded_at_ns;
        allocator.room_bytes = is_crowded ? room_bytes : CARD_BYTES;
        need_block(&allocator, is_crowded ? steps % ALLOCATOR_STREAMS : 0);
        if (program.host_ns) {
            compute(thread, program.host_ns);
        }
        launch(thread, "work", KERNEL_NS);
        if (!program.host_ns || steps % 4 == 3) {
            synchronize(thread);
        }
    }
    return (double)job_finish(thread) / steps;
}

// Returns the finding of the slow run by itself.
static const struct gpui_finding *expect_retries(struct job_options options, struct program program,
                                                 uint32_t culprit) {
    struct job_options alone = alone_on(&quiet_host);
    alone.light = options.light;
    double slowdown = run(options, ROOM_BYTES, program) / run(alone, CARD_BYTES, program);
    const struct gpui_report *report = report_of("shared", VICTIM);
    const struct gpui_finding *finding = sole_finding(&report->findings, CAUSE, 0.9 - 1 / slowdown);
    assert_culprit(finding, culprit);
    assert_near(slowdown_of(report), slowdown, 0.2);
    assert_between(slowdown, gpui_slowdown(&report->episodes.loss, report->episodes.loss.least_ns),
                   gpui_slowdown(&report->episodes.loss, report->episodes.loss.most_ns));
    assert_culprit(sole_finding(&comparison_of(VICTIM)->findings, CAUSE, 0.95), culprit);
    return finding;
}

TEST(retries_in_every_step_go_to_an_idle_holder) {
    struct host host = host_with_holder(HELD_BYTES, BLOCK_BYTES);
    const struct gpui_finding *finding =
        expect_retries(victim_on(&host), (struct program){0}, NEIGHBOUR);
    assert_near(finding->ns_per_step, REFUSAL_NS + FREE_NS + ALLOCATION_NS, 0.02);
    assert_near(gpui_held_gpu_bytes(finding, finding->culprits.items->host_process), HELD_BYTES,
                1e-9);
    assert_says(words_of(finding)->evidence, "(pid 300) held 73.0 GB");
    assert_says(words_of(finding)->advice, "Pausing it frees nothing");
    assert_null(words_of(finding)->action);
}

TEST(retries_of_memory_that_is_mapped_in_pieces) {
    struct host host = host_with_holder(HELD_BYTES, BLOCK_BYTES);
    expect_retries(victim_on(&host), (struct program){.pieces = 20}, NEIGHBOUR);
    assert_false(has_note(notes_of(comparison_of(VICTIM)), "different-work"));
}

TEST(retries_also_cost_the_host_its_lead) {
    struct host host = host_with_holder(HELD_BYTES, BLOCK_BYTES);
    expect_retries(victim_on(&host), (struct program){.host_ns = 800 * GPUI_US}, NEIGHBOUR);
}

TEST(retries_at_the_light_level) {
    struct host host = host_with_holder(HELD_BYTES, BLOCK_BYTES);
    struct job_options options = victim_on(&host);
    options.light = true;
    expect_retries(options, (struct program){0}, NEIGHBOUR);
}

TEST(work_in_tiles_after_a_refusal_is_in_the_range_and_in_the_words) {
    enum {
        TILES = 16
    };
    struct host host = host_with_holder(HELD_BYTES, 0);
    struct thread *thread = job_start(victim_on(&host));
    struct allocator allocator = {.thread = thread, .room_bytes = ROOM_BYTES};
    unsigned steps = 0;
    for (; elapsed_ns(thread) < RUN_NS; steps++) {
        assert_false(take_memory(&allocator, DEVICE_BUFFER, 2 * ROOM_BYTES));
        for (int tile = 0; tile < TILES; tile++) {
            compute(thread, KERNEL_NS / 2);
            launch(thread, "tile", KERNEL_NS / TILES);
        }
        synchronize(thread);
    }
    double slowdown = (double)job_finish(thread) / steps / ALONE_NS;
    const struct gpui_report *report = report_of("shared", VICTIM);
    assert_between(slowdown, gpui_slowdown(&report->episodes.loss, report->episodes.loss.least_ns),
                   gpui_slowdown(&report->episodes.loss, report->episodes.loss.most_ns));
    assert_says(words_of(finding_of(&report->findings, CAUSE))->evidence, "One run cannot show");
}

TEST(a_holder_that_comes_makes_an_episode) {
    struct host host = host_with_holder(HELD_BYTES, BLOCK_BYTES);
    host.residents[0].from_ns = GPUI_SECOND;
    run(victim_on(&host), ROOM_BYTES, (struct program){.crowded_at_ns = GPUI_SECOND});
    const struct gpui_episodes *episodes = &report_of("shared", VICTIM)->episodes;
    assert_int_equal(episodes->list.count, 1);
    const struct gpui_episode *episode = episodes->list.items;
    assert_near(episode->when.start_ns - START_NS, GPUI_SECOND, 0.11);
    assert_near(gpui_slowdown(&episode->loss, episode->loss.lost_ns), 7, 0.1);
    assert_culprit(sole_finding(&episode->assessment.findings, CAUSE, 0.95), NEIGHBOUR);
}

TEST(several_holders_share_by_their_bytes) {
    struct host host = host_with_holder(48 * GB, BLOCK_BYTES);
    host_add(&host, (struct resident){
                        .pid = 500, .user = "ana", .has_context = true, .gpu_bytes = 24 * GB});
    host_add(&host,
             (struct resident){.pid = 600, .has_context = true, .gpu = 1, .gpu_bytes = 79 * GB});
    run(victim_on(&host), ROOM_BYTES, (struct program){0});
    const struct gpui_finding *finding = finding_of(&report_of("shared", VICTIM)->findings, CAUSE);
    assert_int_equal(finding->culprits.count, 2);
    assert_near(finding->culprits.items[0].share, 0.66, 0.02);
    assert_near(finding->culprits.items[1].share, 0.33, 0.02);
    assert_says(words_of(finding)->evidence, "(pid 500) of user ana held 24.0 GB");
}

TEST(a_holder_that_was_in_the_baseline_too_is_not_blamed) {
    struct host before = host_with_holder(40 * GB, 3 * BLOCK_BYTES);
    struct host host = host_with_holder(40 * GB, BLOCK_BYTES);
    host_add(&host, (struct resident){
                        .pid = 500, .command = "new", .has_context = true, .gpu_bytes = 33 * GB});
    run(alone_on(&before), CARD_BYTES / 2, (struct program){0});
    run(victim_on(&host), ROOM_BYTES, (struct program){0});
    assert_culprit(sole_finding(&comparison_of(VICTIM)->findings, CAUSE, 0.95), 500);
}

TEST(a_holder_that_nvml_hides_is_not_named) {
    struct host host = host_with_holder(HELD_BYTES, BLOCK_BYTES);
    host.residents[0].is_unlisted = true;
    assert_says(words_of(expect_retries(victim_on(&host), (struct program){0}, NOBODY))->evidence,
                "cannot be seen from here, as in another container, held 73.0 GB");
}

TEST(holders_whose_pids_are_the_hosts_are_not_named_in_a_container) {
    struct host host = host_with_holder(HELD_BYTES, BLOCK_BYTES);
    struct job_options options = victim_on(&host);
    options.in_container = true;
    expect_retries(options, (struct program){0}, NOBODY);
}

TEST(a_traced_holder_in_another_container_is_known_by_its_calls) {
    struct job_options options = traced_neighbour();
    options.in_container = true;
    struct allocator holder = {.thread = job_start(options), .room_bytes = CARD_BYTES};
    take_memory(&holder, DEVICE_BUFFER, HELD_BYTES);
    sleep_for(holder.thread, RUN_NS);
    job_finish(holder.thread);
    struct host host = host_with_holder(HELD_BYTES, BLOCK_BYTES);
    options = victim_on(&host);
    options.in_container = true;
    expect_retries(options, (struct program){0}, NEIGHBOUR);
}

TEST(a_job_that_fills_the_gpu_by_itself_blames_nobody) {
    struct host host = host_with_holder(2 * GB, 76 * GB);
    run(alone_on(&quiet_host), CARD_BYTES, (struct program){0});
    run(victim_on(&host), ROOM_BYTES, (struct program){0});
    const struct gpui_report *report = report_of("shared", VICTIM);
    assert_no_finding(&report->findings);
    assert_says(note_of(notes_of(report), "out-of-memory")->evidence, "Its own use filled the GPU");
    assert_no_finding(&comparison_of(VICTIM)->findings);
}

TEST(a_limit_of_its_own_is_no_holders_fault) {
    struct host host = host_with_holder(30 * GB, BLOCK_BYTES);
    run(victim_on(&host), ROOM_BYTES, (struct program){0});
    const struct gpui_report *report = report_of("shared", VICTIM);
    assert_no_finding(&report->findings);
    assert_says(note_of(notes_of(report), "out-of-memory")->evidence, "it met a limit");
}

TEST(a_sleep_until_there_is_room_is_lost) {
    struct host host = host_with_holder(HELD_BYTES, BLOCK_BYTES);
    struct allocator allocator = {.thread = job_start(victim_on(&host))};
    while (elapsed_ns(allocator.thread) < RUN_NS) {
        allocator.room_bytes = allocator.used_bytes = 0;
        while (!take_memory(&allocator, DEVICE_BUFFER, BLOCK_BYTES)) {
            block_on(allocator.thread, 9 * GPUI_MS, GPUI_WAIT_TIMER, NULL);
            allocator.room_bytes = ROOM_BYTES;
        }
        plain_step(allocator.thread, "work", 8, KERNEL_NS);
    }
    job_finish(allocator.thread);
    const struct gpui_report *report = report_of("shared", VICTIM);
    assert_culprit(sole_finding(&report->findings, CAUSE, 0.45), NEIGHBOUR);
    assert_near(slowdown_of(report), 2, 0.05);
}

TEST(such_sleeps_of_uneven_length_are_no_waits_for_requests) {
    struct host host = host_with_holder(HELD_BYTES, BLOCK_BYTES);
    struct allocator allocator = {.thread = job_start(victim_on(&host))};
    unsigned steps = 0;
    for (; elapsed_ns(allocator.thread) < RUN_NS; steps++) {
        allocator.used_bytes = 0;
        allocator.room_bytes = steps % 5 == 4 ? 0 : ROOM_BYTES;
        while (!take_memory(&allocator, DEVICE_BUFFER, BLOCK_BYTES)) {
            block_on(allocator.thread, 19 * GPUI_MS, GPUI_WAIT_TIMER, NULL);
            allocator.room_bytes = unit_random(3) ? 0 : ROOM_BYTES;
        }
        plain_step(allocator.thread, "work", 8, KERNEL_NS);
    }
    double slowdown =
        (double)job_finish(allocator.thread) / steps / (8 * KERNEL_NS + ALLOCATION_NS);
    const struct gpui_report *report = report_of("shared", VICTIM);
    assert_false(report->ledger.serves);
    assert_culprit(sole_finding(&report->findings, CAUSE, 0.85 - 1 / slowdown), NEIGHBOUR);
}
