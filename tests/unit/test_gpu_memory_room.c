// A job that finds less room keeps less on the GPU, or dies; one that gets by blames nobody.
#include "tests/unit/support/allocator.h"
#include "tests/unit/support/spend.h"
#include "tools/analysis/causes/gpu_memory.h"
#include "tools/output/verdict_words.h"

#define CAUSE "gpu-memory"
#define HELD_BYTES (73 * GB)
#define ROOM_BYTES (6 * GB)
#define UPLOAD_NS (4 * GPUI_MS)

enum {
    LAYERS = 8
};

static struct allocator start_job(struct job_options options, uint64_t room_bytes) {
    return (struct allocator){.thread = job_start(options), .room_bytes = room_bytes};
}

// Its layers are of 1 GB each; those that are not resident are uploaded in each step.
static void run_layers_from(struct allocator allocator, bool asks, unsigned resident,
                            uint64_t host_stride) {
    if (asks) {
        ask_for_room(&allocator);
    }
    take_memory(&allocator, DEVICE_BUFFER, resident * GB);
    while (elapsed_ns(allocator.thread) < RUN_NS) {
        for (unsigned layer = resident; layer < LAYERS; layer++) {
            struct gpui_call copy = upload_on(STREAM);
            copy.object += layer * host_stride;
            copy.bytes = GB;
            copy = issue(allocator.thread, GPUI_API_cuMemcpyHtoDAsync_v2, copy);
            uint64_t *done_ns = &allocator.thread->job->streams[0].done_ns;
            *done_ns = run_on_gpu(allocator.thread, copy,
                                  gpui_max(*done_ns, allocator.thread->now_ns), UPLOAD_NS);
        }
        plain_step(allocator.thread, "layer", LAYERS, GPUI_MS / 2);
    }
    job_finish(allocator.thread);
}

static void run_layers(struct allocator allocator, bool asks, unsigned resident) {
    run_layers_from(allocator, asks, resident, GB);
}

static void run_all_layers(void) {
    struct host host = {.own_gpu_bytes = LAYERS * GB};
    run_layers(start_job(alone_on(&host), CARD_BYTES), true, LAYERS);
}

TEST(uploads_of_what_had_no_room_go_to_the_holder) {
    struct host host = host_with_holder(HELD_BYTES, 5 * GB);
    run_all_layers();
    run_layers(start_job(victim_on(&host), ROOM_BYTES), true, 5);
    assert_culprit(sole_finding(&comparison_of(VICTIM)->findings, CAUSE, 0.95), NEIGHBOUR);
    const struct gpui_finding *finding =
        sole_finding(&report_of("shared", VICTIM)->findings, CAUSE, 0.7);
    assert_suspect(finding, NEIGHBOUR);
    assert_near(finding->ns_per_step, 3 * UPLOAD_NS, 0.1);
    assert_says(words_of(finding)->evidence, "uploads the same 3.00 GB again");
}

static void expect_uploads(unsigned count) {
    const struct gpui_finding *finding =
        sole_finding(&report_of("shared", VICTIM)->findings, CAUSE, 0.4);
    assert_suspect(finding, NEIGHBOUR);
    assert_near(finding->ns_per_step, count * UPLOAD_NS, 0.1);
}

TEST(a_job_that_keeps_room_to_work_in_offloads_before_the_gpu_is_full) {
    struct host host = host_with_holder(69 * GB, 7 * GB);
    run_layers(start_job(victim_on(&host), 10 * GB), true, 7);
    expect_uploads(1);
}

TEST(with_the_budget_spent_the_kernels_in_a_wait_are_not_taken_for_uploads) {
    struct host host = host_with_holder(HELD_BYTES, 5 * GB);
    run_layers(start_job(victim_on(&host), ROOM_BYTES), true, 5);
    spend("shared", (struct thinning){.opening = 0.2});
    expect_uploads(3);
}

TEST(layers_that_go_through_one_staging_buffer_count_each) {
    struct host host = host_with_holder(70 * GB, 2 * GB);
    run_layers_from(start_job(victim_on(&host), 9 * GB), true, 2, 0);
    expect_uploads(6);
}

TEST(what_the_job_was_told_stands_in_for_nvml) {
    run_layers(start_job(victim_on(&(struct host){.lacks_nvml = true}), ROOM_BYTES), true, 5);
    assert_culprit(sole_finding(&report_of("shared", VICTIM)->findings, CAUSE, 0.7), NOBODY);
}

TEST(uploads_of_a_job_that_never_looked_for_room_are_only_a_note) {
    struct host host = host_with_holder(HELD_BYTES, 5 * GB);
    run_layers(start_job(victim_on(&host), ROOM_BYTES), false, 5);
    const struct gpui_report *report = report_of("shared", VICTIM);
    assert_no_finding(&report->findings);
    assert_true(has_note(notes_of(report), CAUSE));
}

TEST(uploads_that_would_have_had_room_are_the_jobs_own) {
    struct host host = host_with_holder(30 * GB, 5 * GB);
    run_all_layers();
    run_layers(start_job(victim_on(&host), 49 * GB), true, 5);
    assert_no_finding(&report_of("shared", VICTIM)->findings);
    assert_false(has_note(notes_of(report_of("shared", VICTIM)), CAUSE));
    assert_int_equal(culprit_count(&comparison_of(VICTIM)->findings), 0);
}

// It halves its batch until that fits, and takes as many small ones to a step as it is told.
static void run_batches(struct allocator allocator, int batches, uint64_t kernel_ns) {
    for (uint64_t bytes = 32 * GB; !take_memory(&allocator, DEVICE_BUFFER, bytes);) {
        bytes /= 2;
    }
    while (elapsed_ns(allocator.thread) < RUN_NS) {
        plain_step(allocator.thread, "batch", 8 * batches, kernel_ns);
    }
    job_finish(allocator.thread);
}

static struct gpui_comparison *compare_batches(int batches, uint64_t kernel_ns) {
    struct host host = host_with_holder(HELD_BYTES, 4 * GB);
    run_batches(start_job(alone_on(&(struct host){.own_gpu_bytes = 32 * GB}), CARD_BYTES), 1,
                GPUI_MS);
    run_batches(start_job(victim_on(&host), ROOM_BYTES), batches, kernel_ns);
    return comparison_of(VICTIM);
}

TEST(more_and_smaller_batches_go_to_the_holder) {
    assert_culprit(sole_finding(&compare_batches(8, GPUI_MS / 4)->findings, CAUSE, 0.95),
                   NEIGHBOUR);
}

TEST(quicker_steps_with_a_smaller_batch_get_a_note) {
    assert_says(note_of(notes_of(compare_batches(1, GPUI_MS / 4)), CAUSE)->evidence,
                "In the baseline it held 32.0 GB");
}

TEST(a_job_that_probes_at_its_start_and_runs_well_blames_nobody) {
    const struct gpui_comparison *comparison = compare_batches(1, GPUI_MS);
    const struct gpui_report *report = report_of("shared", VICTIM);
    assert_no_finding(&comparison->findings);
    assert_no_finding(&report->findings);
    assert_false(has_note(notes_of(comparison), CAUSE) || has_note(notes_of(report), CAUSE) ||
                 has_note(notes_of(report), "out-of-memory"));
}

static const gpui_findings *run_managed(uint64_t held_bytes, bool host_touches) {
    struct host host = host_with_holder(held_bytes, GB);
    struct thread *thread = job_start(victim_on(&host));
    issue(thread, GPUI_API_cuMemAllocManaged,
          (struct gpui_call){.object = DEVICE_BUFFER, .bytes = 10 * GB, .flags = GPUI_MANAGED});
    while (elapsed_ns(thread) < RUN_NS) {
        for (unsigned type = 0; type <= host_touches; type++) {
            struct gpui_migration burst = {{thread->now_ns, type ? 1 : 3 * GPUI_MS}, type, 10, GB};
            trace_event(thread->job->trace, HOST_LANE, GPUI_MIGRATION,
                        (union gpui_fields){.migration = burst});
        }
        plain_step(thread, "work", 1, 4 * GPUI_MS);
    }
    job_finish(thread);
    return &report_of("shared", VICTIM)->findings;
}

TEST(managed_pages_that_are_evicted_go_to_the_holder) {
    const struct gpui_finding *finding = sole_finding(run_managed(HELD_BYTES, false), CAUSE, 0.7);
    assert_culprit(finding, NEIGHBOUR);
    assert_near(finding->ns_per_step, 3 * GPUI_MS, 0.03);
}

TEST(managed_pages_that_the_host_takes_back_were_not_evicted) {
    sole_finding(run_managed(HELD_BYTES, true), "managed-memory", 0.7);
}

TEST(managed_memory_that_fits_is_not_evicted) {
    sole_finding(run_managed(30 * GB, false), "managed-memory", 0.7);
}

enum {
    KILLED = -1
};

static const struct gpui_report *end_with(struct thread *thread, int status) {
    struct gpui_header *header = &thread->job->trace->header;
    sleep_for(thread, 10 * GPUI_MS);
    header->ending = status == KILLED ? GPUI_ENDING_NONE : GPUI_ENDING_EXIT;
    header->exit_status_plus_one = (uint64_t)status + 1;
    job_finish(thread);
    return report_of("shared", VICTIM);
}

static const char *first_line_of(const struct gpui_report *report) {
    struct gpui_report_verdict verdict = gpui_make_verdict(report, NULL);
    char *line = unit_defer(free, gpui_verdict_after_name(&verdict));
    gpui_verdict_free(&verdict);
    return line;
}

static const struct gpui_report *die_of(uint64_t held_bytes, uint64_t bytes, int status) {
    struct host host = host_with_holder(held_bytes, GB / 2);
    struct allocator allocator = start_job(victim_on(&host), CARD_BYTES - held_bytes);
    assert_false(take_memory(&allocator, DEVICE_BUFFER, bytes));
    return end_with(allocator.thread, status);
}

TEST(a_job_that_dies_of_a_holder_needs_no_steps) {
    const struct gpui_report *report = die_of(HELD_BYTES, 20 * GB, 1);
    assert_string_equal(first_line_of(report),
                        "died for lack of GPU memory: pid 300 held 73.0 GB of 80.0 GB.");
    assert_culprit(gpui_find_death(&report->notes), NEIGHBOUR);
}

TEST(a_small_holder_is_enough_to_end_a_job_that_needs_nearly_all) {
    const struct gpui_report *report = die_of(5 * GB, 77 * GB, KILLED);
    assert_says(first_line_of(report), "pid 300 held 5.00 GB");
    assert_culprit(gpui_find_death(&report->notes), NEIGHBOUR); // and not the idle context
}

static size_t holders_blamed_for(uint64_t bytes) {
    struct host host = host_with_holder(66 * GB, GB / 2);
    host_add(&host,
             (struct resident){.pid = NEIGHBOUR + 50, .has_context = true, .gpu_bytes = 7 * GB});
    struct allocator allocator = start_job(victim_on(&host), 7 * GB);
    assert_false(take_memory(&allocator, DEVICE_BUFFER, bytes));
    return gpui_find_death(&end_with(allocator.thread, 1)->notes)->culprits.count;
}

TEST(a_far_smaller_holder_is_spared_if_its_memory_would_not_have_done) {
    assert_int_equal(holders_blamed_for(30 * GB), 1);
}

TEST(and_is_named_if_it_would) {
    assert_int_equal(holders_blamed_for(9 * GB), 2);
}

TEST(a_request_that_would_not_fit_alone_blames_nobody) {
    const struct gpui_report *report = die_of(HELD_BYTES, 100 * GB, 1);
    assert_null(gpui_find_death(&report->notes));
    assert_says(first_line_of(report), "which no neighbour caused");
}

static const struct gpui_report *end_after_steps(int refusals, int status) {
    struct host host = host_with_holder(HELD_BYTES, BLOCK_BYTES);
    struct allocator allocator = start_job(victim_on(&host), ROOM_BYTES);
    for (unsigned step = 0; step < 50; step++) {
        need_block(&allocator, step % ALLOCATOR_STREAMS);
        plain_step(allocator.thread, "work", 1, GPUI_MS);
    }
    for (int i = 0; i < refusals; i++) {
        assert_false(take_memory(&allocator, HOST_BUFFER, BLOCK_BYTES));
    }
    return end_with(allocator.thread, status);
}

TEST(a_job_that_is_killed_while_it_retries_did_not_die_of_that) {
    assert_says(first_line_of(end_after_steps(1, KILLED)), "slower");
}

TEST(a_job_whose_retry_fails_too_died_of_that) {
    assert_says(first_line_of(end_after_steps(2, KILLED)), "died");
}

TEST(a_job_that_does_its_work_and_exits_well_did_not_die) {
    assert_says(first_line_of(end_after_steps(2, 0)), "slower");
}
