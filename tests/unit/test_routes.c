// Each link's copies get their bytes, their true rate and their overlap; so does a broadcast.
#include "tests/unit/support/scenario.h"
#include "tests/unit/support/script.h"

#define COPY_NS GPUI_MS
#define RATE ((double)BUFFER_BYTES / COPY_NS)

enum {
    ROUNDS = 300, // more than stay open
    DEVICES = 3,
    INVALID_VALUE = 1,
};

static const struct gpui_transfers *finish(struct thread *thread) {
    job_finish(thread);
    return &report_of("shared", VICTIM)->profile->transfers;
}

TEST(routes_have_their_rates_and_overlaps) {
    struct thread *thread = job_start(victim_on(NULL));
    for (int round = 0; round < ROUNDS; round++) {
        struct gpui_call up = issue(thread, GPUI_API_cuMemcpyHtoDAsync_v2, upload_on(STREAM));
        struct gpui_call down =
            issue(thread, GPUI_API_cuMemcpyDtoHAsync_v2, download_on(OTHER_STREAM));
        struct gpui_call kernel =
            issue(thread, GPUI_API_cuLaunchKernel, kernel_on(thread, OTHER_STREAM + 1, "work"));
        uint64_t start_ns = thread->now_ns + LATENCY_NS;
        run_on_gpu(thread, up, start_ns, COPY_NS);
        uint64_t end_ns = run_on_gpu(thread, down, start_ns + COPY_NS * 3 / 4, 2 * COPY_NS);
        run_on_gpu(thread, kernel, start_ns + 2 * COPY_NS, COPY_NS / 2);
        synchronize_at(thread, OTHER_STREAM, end_ns);
    }
    const gpui_routes *routes = &finish(thread)->routes;
    assert_int_equal(routes->count, 2);
    for (size_t i = 0; i < routes->count; i++) {
        const struct gpui_route *route = &routes->items[i];
        bool up = route->direction == GPUI_UPLOAD;
        assert_int_equal(route->copies, ROUNDS);
        assert_int_equal(route->bytes, ROUNDS * BUFFER_BYTES);
        assert_near(gpui_bytes_per_ns(route->pinned), up ? RATE : RATE / 2, 1e-9);
        assert_near(route->beside_copies_ns, ROUNDS * 0.25 * COPY_NS, 1e-9);
        assert_near(route->beside_kernels_ns, up ? 0 : ROUNDS * 0.5 * COPY_NS, 1e-9);
    }
}

// Each device's copy starts `stagger_ns` after the one before. The copy to `failing` is refused.
static const struct gpui_transfers *broadcast(uint64_t stagger_ns, uint64_t failing,
                                              uint64_t buffer_stride) {
    struct thread *thread = job_start(victim_on(NULL));
    for (int round = 0; round < ROUNDS; round++) {
        uint64_t start_ns = thread->now_ns + DEVICES * CALL_NS + LATENCY_NS;
        for (uint64_t device = 1; device <= DEVICES; device++, start_ns += stagger_ns) {
            struct gpui_call copy = upload_on(STREAM + device);
            copy.device = copy.destination_device = device;
            copy.object += device * buffer_stride;
            copy.result = device == failing ? INVALID_VALUE : 0;
            copy = issue(thread, GPUI_API_cuMemcpyHtoDAsync_v2, copy);
            if (!copy.result) {
                run_on_gpu(thread, copy, start_ns, COPY_NS);
            }
        }
        synchronize_at(thread, STREAM + 1, start_ns + COPY_NS);
    }
    return finish(thread);
}

static const struct gpui_broadcast *expect_broadcast(const struct gpui_transfers *transfers,
                                                     double rate, double overlapped_ns) {
    assert_int_equal(transfers->broadcasts.count, 1);
    const struct gpui_broadcast *found = transfers->broadcasts.items;
    assert_int_equal(found->count, ROUNDS);
    assert_int_equal(found->leg_count, DEVICES);
    assert_near(gpui_bytes_per_ns(found->whole), rate, 1e-9);
    assert_near(found->legs[0].overlapped_ns, ROUNDS * overlapped_ns, 1e-9);
    return found;
}

TEST(a_broadcast_at_once_adds_the_links_up) {
    expect_broadcast(broadcast(0, 0, 0), DEVICES * RATE, COPY_NS);
}

TEST(a_broadcast_in_turn_has_the_rate_of_one_link) {
    expect_broadcast(broadcast(COPY_NS, 0, 0), RATE, 0);
}

TEST(a_leg_overlaps_with_the_one_before_and_the_one_after) {
    const struct gpui_broadcast *found =
        expect_broadcast(broadcast(COPY_NS / 2, 0, 0), 1.5 * RATE, 0.5 * COPY_NS);
    assert_near(found->legs[1].overlapped_ns, ROUNDS * COPY_NS, 1e-9);
}

TEST(a_failed_leg_moves_no_bytes) {
    const struct gpui_transfers *transfers = broadcast(0, DEVICES, 0);
    const struct gpui_broadcast *found = expect_broadcast(transfers, (DEVICES - 1) * RATE, COPY_NS);
    assert_int_equal(found->legs[DEVICES - 1].failed, ROUNDS);
    assert_int_equal(transfers->routes.items[DEVICES - 1].failed, ROUNDS);
    assert_int_equal(transfers->routes.items[DEVICES - 1].bytes, 0);
}

TEST(different_buffers_are_no_broadcast) {
    const struct gpui_transfers *transfers = broadcast(0, 0, BUFFER_BYTES);
    assert_int_equal(transfers->routes.count, DEVICES);
    assert_int_equal(transfers->broadcasts.count, 0);
}

static void run_uploads(struct job_options options, enum gpui_memory source, uint64_t copy_ns) {
    struct thread *thread = job_start(options);
    struct gpui_call copy = upload_on(STREAM);
    copy.source = source;
    for (int round = 0; round < ROUNDS; round++) {
        run_and_wait(thread, GPUI_API_cuMemcpyHtoDAsync_v2, copy, copy_ns);
        plain_step(thread, "work", 1, GPUI_MS);
    }
    job_finish(thread);
}

TEST(pageable_copies_are_priced_against_pinned_ones) {
    run_uploads(alone_on(NULL), GPUI_MEMORY_PINNED, COPY_NS);
    run_uploads(victim_on(NULL), GPUI_MEMORY_PAGEABLE, 3 * COPY_NS);
    assert_near(sole_finding(&comparison_of(VICTIM)->findings, "pageable-copy", 0.99)->ns_per_step,
                2 * COPY_NS, 0.01);
    assert_says(note_of(notes_of(report_of("shared", VICTIM)), "pageable-copy")->advice,
                "synchronize its stream before you read a download");
    assert_false(has_note(notes_of(report_of("alone", BASELINE)), "pageable-copy"));
}
