// Data for another GPU that goes through the host is found and priced; other copies are not.
#include "tests/unit/support/topology.h"
#include "tests/unit/support/world.h"

#define CAUSE "no-peer-access"
#define COPY_NS GPUI_MS

static struct thread *start_on_two_gpus(void) {
    struct job_options options = victim_on(NULL);
    options.sees_next_gpu = true;
    return job_start(options);
}

static const struct gpui_report *bounce(uint64_t up_from, unsigned to_ordinal) {
    struct thread *thread = start_on_two_gpus();
    for (int step = 0; step < STEPS; step++) {
        thread->ordinal = 0;
        plain_step(thread, "work", 1, WORK_NS);
        run_and_wait(thread, GPUI_API_cuMemcpyDtoHAsync_v2, download_on(STREAM), COPY_NS);
        thread->ordinal = to_ordinal;
        struct gpui_call up = upload_on(OTHER_STREAM);
        up.object = up_from;
        run_and_wait(thread, GPUI_API_cuMemcpyHtoDAsync_v2, up, COPY_NS);
    }
    job_finish(thread);
    return report_of("shared", VICTIM);
}

static void expect_no_detour(const struct gpui_report *report) {
    assert_no_finding(&report->findings);
    assert_false(has_note(notes_of(report), CAUSE));
}

TEST(a_bounce_through_a_host_buffer_is_staging) {
    const struct gpui_finding *finding = sole_finding(&bounce(HOST_BUFFER, 1)->findings, CAUSE, 0);
    assert_near(finding->ns_per_step, 2 * COPY_NS, 0.01);
    assert_says(words_of(finding)->advice, "cudaMemcpyPeerAsync");
}

TEST(a_round_trip_to_the_same_gpu_is_no_staging) {
    expect_no_detour(bounce(HOST_BUFFER, 0));
}

TEST(an_upload_of_another_buffer_is_no_staging) {
    expect_no_detour(bounce(OTHER_HOST_BUFFER, 1));
}

TEST(a_buffer_that_is_filled_anew_for_each_gpu_is_no_staging) {
    struct thread *thread = start_on_two_gpus();
    for (unsigned step = 0; step < 2 * STEPS; step++) {
        thread->ordinal = step % 2;
        compute(thread, 2 * GPUI_MS);
        run_and_wait(thread, GPUI_API_cuMemcpyHtoDAsync_v2, upload_on(STREAM + step % 2), COPY_NS);
        plain_step(thread, "work", 1, WORK_NS);
        run_and_wait(thread, GPUI_API_cuMemcpyDtoHAsync_v2, download_on(STREAM + step % 2),
                     COPY_NS);
    }
    job_finish(thread);
    expect_no_detour(report_of("shared", VICTIM));
}

static const struct gpui_report *copy_to_peer(bool enabled) {
    struct thread *thread = start_on_two_gpus();
    if (enabled) {
        issue(thread, GPUI_API_cuCtxEnablePeerAccess, (struct gpui_call){.destination_device = 2});
    }
    struct gpui_call copy = download_on(STREAM);
    copy.destination = GPUI_MEMORY_PEER;
    copy.source_device = 1;
    copy.destination_device = 2;
    for (int step = 0; step < STEPS; step++) {
        plain_step(thread, "work", 1, WORK_NS);
        run_and_wait(thread, GPUI_API_cuMemcpyPeerAsync, copy, COPY_NS);
    }
    job_finish(thread);
    return report_of("shared", VICTIM);
}

TEST(a_peer_copy_with_access_never_enabled_is_staged) {
    assert_near(sole_finding(&copy_to_peer(false)->findings, CAUSE, 0)->ns_per_step, COPY_NS, 0.01);
}

TEST(a_peer_copy_with_access_is_not) {
    expect_no_detour(copy_to_peer(true));
}

// With `packed_bytes`, the message has that size, and a buffer of its own.
static const struct gpui_report *swap_through_mpi(unsigned per_host, uint64_t bytes,
                                                  uint64_t packed_bytes,
                                                  enum gpui_peer_access access) {
    struct world world = world_start((struct launch){.size = 2, .per_host = per_host});
    struct gpui_call down = download_on(STREAM);
    struct gpui_call up = upload_on(STREAM);
    down.bytes = up.bytes = bytes;
    up.object = OTHER_HOST_BUFFER;
    for (unsigned rank = 0; rank < world.size; rank++) {
        struct thread *thread = world.ranks[rank];
        struct gpui_exchange swap = {
            .bytes = bytes, .sent = down.object, .received = up.object, .to = 2 - rank};
        swap.from = swap.to;
        if (packed_bytes) {
            swap.bytes = packed_bytes;
            swap.sent = swap.received = 2 * OTHER_HOST_BUFFER;
        }
        describe_machine(thread->job->trace, access);
        for (int step = 0; step < STEPS; step++) {
            plain_step(thread, "work", 1, WORK_NS);
            run_and_wait(thread, GPUI_API_cuMemcpyDtoHAsync_v2, down, COPY_NS);
            mpi_call(thread, GPUI_EXCHANGE_MPI_Sendrecv, swap, age_ns(thread) + TRANSFER_NS);
            run_and_wait(thread, GPUI_API_cuMemcpyHtoDAsync_v2, up, COPY_NS);
        }
    }
    world_finish(&world);
    return report_of("shared", FIRST_RANKS_PID);
}

TEST(copies_around_a_message_to_the_same_host_are_staging) {
    const struct gpui_finding *finding =
        sole_finding(&swap_through_mpi(2, BUFFER_BYTES, 0, GPUI_PEER_POSSIBLE)->findings, CAUSE, 0);
    assert_near(finding->ns_per_step, 2 * COPY_NS, 0.01);
    assert_says(words_of(finding)->advice, "CUDA-aware MPI");
}

TEST(between_gpus_with_no_peer_access_the_message_counts_too) {
    const struct gpui_finding *finding = sole_finding(
        &swap_through_mpi(2, BUFFER_BYTES, 0, GPUI_PEER_IMPOSSIBLE)->findings, CAUSE, 0);
    assert_near(finding->ns_per_step, 2 * COPY_NS + TRANSFER_NS, 0.01);
    assert_says(words_of(finding)->advice, "separate job on each GPU");
}

TEST(copies_around_a_packed_message_of_their_size_are_staging) {
    const struct gpui_report *report =
        swap_through_mpi(2, BUFFER_BYTES, 2 * BUFFER_BYTES, GPUI_PEER_POSSIBLE);
    assert_near(sole_finding(&report->findings, CAUSE, 0)->ns_per_step, 2 * COPY_NS, 0.01);
}

TEST(copies_around_a_much_smaller_message_are_not) {
    expect_no_detour(swap_through_mpi(2, BUFFER_BYTES, BUFFER_BYTES / 20, GPUI_PEER_POSSIBLE));
}

TEST(a_message_to_another_host_has_no_shorter_way) {
    expect_no_detour(swap_through_mpi(1, BUFFER_BYTES, 0, GPUI_PEER_POSSIBLE));
}

TEST(a_message_of_one_number_is_no_staging) {
    expect_no_detour(swap_through_mpi(2, sizeof(double), 0, GPUI_PEER_POSSIBLE));
}
