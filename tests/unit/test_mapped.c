// A kernel on mapped memory is priced against the same on the device, with the copies counted.
#include "tests/unit/support/scenario.h"
#include "tests/unit/support/script.h"

#define CAUSE "mapped-memory"
#define MAPPED_NS (4 * GPUI_MS)
#define DEVICE_NS GPUI_MS

enum {
    ROUNDS = 60
};

static void run_mapped(struct thread *thread, uint64_t bytes) {
    struct gpui_call kernel = kernel_on(thread, STREAM, "scale");
    kernel.source = GPUI_MEMORY_PINNED;
    kernel.object = HOST_BUFFER;
    kernel.bytes = bytes;
    run_and_wait(thread, GPUI_API_cuLaunchKernel, kernel, MAPPED_NS);
}

static void run_copied(struct thread *thread, uint64_t copy_ns, uint64_t blocks) {
    struct gpui_call kernel = kernel_on(thread, STREAM, "scale");
    kernel.shape.grid[0] = blocks;
    run_and_wait(thread, GPUI_API_cuMemcpyHtoDAsync_v2, upload_on(STREAM), copy_ns);
    run_and_wait(thread, GPUI_API_cuLaunchKernel, kernel, DEVICE_NS);
    run_and_wait(thread, GPUI_API_cuMemcpyDtoHAsync_v2, download_on(STREAM), copy_ns);
}

// Each step runs it mapped unless `mapped_bytes` is 0, and with copies unless `copy_ns` is.
static const struct gpui_report *run(struct job_options options, uint64_t mapped_bytes,
                                     uint64_t copy_ns, uint64_t blocks) {
    struct thread *thread = job_start(options);
    issue(thread, GPUI_API_cuMemHostAlloc,
          (struct gpui_call){.object = HOST_BUFFER, .bytes = BUFFER_BYTES});
    for (int round = 0; round < ROUNDS; round++) {
        if (mapped_bytes) {
            run_mapped(thread, mapped_bytes);
        }
        if (copy_ns) {
            run_copied(thread, copy_ns, blocks);
        }
    }
    job_finish(thread);
    return report_of(options.run, options.pid);
}

TEST(mapped_memory_is_to_be_copied_where_that_wins) {
    const struct gpui_report *report = run(victim_on(NULL), BUFFER_BYTES, GPUI_MS, 1);
    const struct gpui_finding *finding = sole_finding(&report->findings, CAUSE, 0);
    assert_near(finding->share,
                (double)(MAPPED_NS - DEVICE_NS) / (MAPPED_NS + DEVICE_NS + 2 * GPUI_MS), 0.03);
    assert_near(report->ledger.rows->mapped.items[0].copy_ns, 2 * GPUI_MS, 1e-9);
    assert_says(words_of(finding)->evidence, "scale");
    assert_says(words_of(finding)->evidence, "cudaHostAlloc");
    assert_says(words_of(finding)->advice, "Copy it");
}

TEST(mapped_memory_is_kept_where_copies_cost_more) {
    const struct gpui_report *report = run(victim_on(NULL), BUFFER_BYTES, 2 * GPUI_MS, 1);
    assert_says(words_of(finding_of(&report->findings, CAUSE))->advice, "Keep it mapped");
}

TEST(mapped_memory_has_no_price_from_a_launch_of_another_size) {
    const struct gpui_report *report = run(victim_on(NULL), BUFFER_BYTES, GPUI_MS, 2);
    assert_no_finding(&report->findings);
    assert_says(note_of(notes_of(report), CAUSE)->advice, "To learn whether");
}

TEST(a_mapped_flag_is_not_worth_a_note) {
    assert_false(has_note(notes_of(run(victim_on(NULL), sizeof(int), 0, 0)), CAUSE));
}

TEST(mapped_memory_is_priced_by_the_baseline) {
    run(alone_on(NULL), 0, GPUI_MS / 2, 1);
    run(victim_on(NULL), BUFFER_BYTES, 0, 0);
    const struct gpui_finding *finding =
        sole_finding(&comparison_of(VICTIM)->findings, CAUSE, 0.95);
    assert_near(finding->ns_per_step, MAPPED_NS - DEVICE_NS - GPUI_MS, 0.02);
    assert_says(words_of(finding)->advice, "Copy it");
}

TEST(a_mapped_baseline_that_is_faster_is_to_be_kept) {
    run(alone_on(NULL), BUFFER_BYTES, 0, 0);
    run(victim_on(NULL), 0, 2 * GPUI_MS, 1);
    assert_says(note_of(notes_of(comparison_of(VICTIM)), CAUSE)->advice, "Keep it mapped");
}
