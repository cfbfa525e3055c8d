// A copy is unwaited just where CUDA's rules of order leave it uncovered.
#include "tests/unit/support/scenario.h"
#include "tests/unit/support/script.h"

enum {
    LEGACY = GPUI_STREAM_LEGACY,
    BLOCKING = OTHER_STREAM + 1, // STREAM and OTHER_STREAM are non-blocking
    NOT_READY = 600,
    MANY = 300, // more than keep their buffers
};

static struct thread *thread;
static uint32_t pid = VICTIM;

static void on_stream(enum gpui_api_id api, uint64_t stream, uint64_t object) {
    issue(thread, api, (struct gpui_call){.stream = stream, .object = object});
}

static void on_object(enum gpui_api_id api, uint64_t object) {
    on_stream(api, 0, object);
}

// A case may run several programs, each in a folder of its own.
static void begin(void) {
    const char *run = unit_defer(free, gpui_format("%u", ++pid));
    thread = job_start((struct job_options){.run = run, .pid = pid, .sees_next_gpu = true});
    for (uint64_t stream = STREAM; stream <= BLOCKING; stream++) {
        issue(thread, GPUI_API_cuStreamCreate,
              (struct gpui_call){.object = stream,
                                 .flags = stream == BLOCKING ? 0 : GPUI_NON_BLOCKING});
    }
    issue(thread, GPUI_API_cuMemAllocHost_v2,
          (struct gpui_call){.object = HOST_BUFFER, .bytes = 2 * BUFFER_BYTES});
    issue(thread, GPUI_API_cuMemAlloc_v2,
          (struct gpui_call){.object = DEVICE_BUFFER, .bytes = 2 * BUFFER_BYTES});
}

static void send_up(uint64_t stream) {
    issue(thread, GPUI_API_cuMemcpyHtoDAsync_v2, upload_on(stream));
}

static void fetch(uint64_t stream, int times) {
    for (int i = 0; i < times; i++) {
        issue(thread, GPUI_API_cuMemcpyDtoHAsync_v2, download_on(stream));
    }
}

static void use(uint64_t stream) {
    issue(thread, GPUI_API_cuLaunchKernel, kernel_on(thread, stream, "work"));
}

static void wait_on(uint64_t stream) {
    on_stream(GPUI_API_cuStreamSynchronize, stream, 0);
}

static struct gpui_unwaited finish(void) {
    const char *run = thread->job->options.run;
    job_finish(thread);
    const struct gpui_report *report = report_of(run, pid);
    struct gpui_unwaited found = report->profile->transfers.unwaited;
    assert_int_equal(has_note(notes_of(report), "unwaited-copy"), found.copies > 0);
    assert_int_equal(found.bytes, found.copies * BUFFER_BYTES);
    return found;
}

static uint64_t unwaited_after_sync(uint64_t copied_on, uint64_t waited_on) {
    begin();
    fetch(copied_on, 1);
    wait_on(waited_on);
    return finish().copies;
}

TEST(a_stream_sync_covers_its_own_copies_only) {
    assert_int_equal(unwaited_after_sync(STREAM, STREAM), 0);
    assert_int_equal(unwaited_after_sync(STREAM, OTHER_STREAM), 1);
    assert_int_equal(unwaited_after_sync(BLOCKING, GPUI_STREAM_PER_THREAD), 1);
}

TEST(the_legacy_stream_is_ordered_with_blocking_streams_only) {
    assert_int_equal(unwaited_after_sync(BLOCKING, LEGACY), 0);
    assert_int_equal(unwaited_after_sync(GPUI_STREAM_PER_THREAD, LEGACY), 0);
    assert_int_equal(unwaited_after_sync(STREAM, LEGACY), 1);
    assert_int_equal(unwaited_after_sync(LEGACY, STREAM), 1);
}

TEST(a_blocking_copy_covers_what_the_legacy_stream_waits_for) {
    begin();
    fetch(BLOCKING, 2);
    fetch(STREAM, 1);
    issue(thread, GPUI_API_cuMemcpyDtoH_v2, download_on(LEGACY));
    assert_int_equal(finish().copies, 1);
}

TEST(an_event_covers_what_came_before_its_record) {
    begin();
    fetch(STREAM, 2);
    on_stream(GPUI_API_cuEventRecord, STREAM, EVENT);
    fetch(STREAM, 1);
    on_object(GPUI_API_cuEventSynchronize, EVENT);
    assert_int_equal(finish().copies, 1);
}

TEST(an_event_carries_order_to_another_stream) {
    begin();
    fetch(STREAM, 1);
    on_stream(GPUI_API_cuEventRecord, STREAM, EVENT);
    on_stream(GPUI_API_cuStreamWaitEvent, OTHER_STREAM, EVENT);
    wait_on(OTHER_STREAM);
    assert_true(finish().all_covered);
}

static uint64_t unwaited_after_poll(enum gpui_api_id api, struct gpui_call poll) {
    begin();
    fetch(STREAM, 1);
    on_stream(GPUI_API_cuEventRecord, STREAM, EVENT);
    poll.count = 1;
    issue(thread, api, poll);
    return finish().copies;
}

TEST(a_poll_covers_a_copy_only_if_it_found_it_done) {
    struct gpui_call stream = {.stream = STREAM};
    struct gpui_call event = {.object = EVENT};
    assert_int_equal(unwaited_after_poll(GPUI_API_cuStreamQuery, stream), 0);
    assert_int_equal(unwaited_after_poll(GPUI_API_cuEventQuery, event), 0);
    stream.result = event.result = NOT_READY;
    assert_int_equal(unwaited_after_poll(GPUI_API_cuStreamQuery, stream), 1);
    assert_int_equal(unwaited_after_poll(GPUI_API_cuEventQuery, event), 1);
}

TEST(a_device_sync_covers_the_current_device_only) {
    begin();
    fetch(STREAM, 1);
    thread->ordinal = 1;
    fetch(LEGACY, 2);
    thread->ordinal = 0;
    wait_on(LEGACY);
    on_object(GPUI_API_cuCtxSynchronize, 0);
    const char *run = thread->job->options.run;
    assert_int_equal(finish().copies, 2);
    assert_says(note_of(notes_of(report_of(run, pid)), "unwaited-copy")->evidence, "2 from GPU 1.");
}

static uint64_t freed_before_sync(enum gpui_api_id api, uint64_t stream, uint64_t buffer) {
    begin();
    struct gpui_call copy = upload_on(STREAM);
    copy.object += BUFFER_BYTES;
    copy.device_buffer += BUFFER_BYTES;
    issue(thread, GPUI_API_cuMemcpyHtoDAsync_v2, copy);
    on_stream(api, stream, buffer);
    wait_on(STREAM);
    struct gpui_unwaited found = finish();
    assert_int_equal(found.copies, found.freed);
    return found.freed;
}

TEST(a_free_of_either_buffer_comes_too_early) {
    assert_int_equal(freed_before_sync(GPUI_API_cuMemFreeHost, 0, HOST_BUFFER), 1);
    assert_int_equal(freed_before_sync(GPUI_API_cuMemFree_v2, 0, DEVICE_BUFFER), 1);
    assert_int_equal(freed_before_sync(GPUI_API_cuMemFreeHost, 0, OTHER_HOST_BUFFER), 0);
}

TEST(a_free_in_the_copys_own_stream_is_in_order) {
    assert_int_equal(freed_before_sync(GPUI_API_cuMemFreeAsync, STREAM, DEVICE_BUFFER), 0);
    assert_int_equal(freed_before_sync(GPUI_API_cuMemFreeAsync, OTHER_STREAM, DEVICE_BUFFER), 1);
}

TEST(buffers_freed_in_good_order_leave_nothing_unwaited) {
    begin();
    send_up(STREAM);
    on_stream(GPUI_API_cuMemFreeAsync, STREAM, DEVICE_BUFFER);
    wait_on(STREAM);
    on_object(GPUI_API_cuMemFreeHost, HOST_BUFFER);
    assert_true(finish().all_covered);
}

static uint64_t unwaited_after_use(uint64_t used_on, enum gpui_api_id release, uint64_t buffer) {
    begin();
    send_up(STREAM);
    use(used_on);
    on_object(release, buffer);
    return finish().copies;
}

TEST(a_kernel_after_an_upload_covers_it_but_for_its_host_buffer) {
    assert_int_equal(unwaited_after_use(STREAM, GPUI_API_cuMemFree_v2, DEVICE_BUFFER), 0);
    assert_int_equal(unwaited_after_use(OTHER_STREAM, GPUI_API_cuMemFree_v2, DEVICE_BUFFER), 1);
    assert_int_equal(unwaited_after_use(STREAM, GPUI_API_cuMemFreeHost, HOST_BUFFER), 1);
}

static struct gpui_unwaited prefetch_after(int batches) {
    begin();
    for (int i = 0; i < batches; i++) {
        send_up(STREAM);
        on_stream(GPUI_API_cuEventRecord, STREAM, EVENT);
        on_stream(GPUI_API_cuStreamWaitEvent, OTHER_STREAM, EVENT);
        use(OTHER_STREAM);
        wait_on(OTHER_STREAM);
    }
    send_up(STREAM);
    return finish();
}

TEST(a_loaders_last_prefetch_is_let_pass) {
    struct gpui_unwaited found = prefetch_after(10);
    assert_int_equal(found.copies, 0);
    assert_false(found.all_covered);
    assert_int_equal(prefetch_after(1).copies, 1);
}

TEST(copies_that_block_fail_or_are_captured_need_no_wait) {
    begin();
    struct gpui_call copies[] = {download_on(STREAM), download_on(STREAM), download_on(STREAM)};
    copies[0].destination = GPUI_MEMORY_PAGEABLE;
    copies[1].result = 1;
    copies[2].flags = GPUI_CAPTURED;
    for (size_t i = 0; i < GPUI_COUNT_OF(copies); i++) {
        issue(thread, GPUI_API_cuMemcpyDtoHAsync_v2, copies[i]);
    }
    assert_true(finish().all_covered);
}

// The program waits at its end for the first `covered`.
static uint64_t unwaited_of_many(int covered) {
    begin();
    fetch(STREAM, covered);
    on_stream(GPUI_API_cuEventRecord, STREAM, EVENT);
    fetch(STREAM, MANY - covered);
    on_object(GPUI_API_cuEventSynchronize, EVENT);
    return finish().copies;
}

TEST(many_copies_in_flight_are_all_counted) {
    assert_int_equal(unwaited_of_many(0), MANY);
    assert_int_equal(unwaited_of_many(MANY - 10), 10);
    assert_int_equal(unwaited_of_many(MANY), 0);
}

TEST(a_late_wait_covers_the_oldest_of_many_copies) {
    assert_int_equal(unwaited_of_many(20), MANY - 20);
}

TEST(a_killed_process_is_judged_by_its_frees_alone) {
    begin();
    thread->job->trace->header.ending = GPUI_ENDING_NONE;
    fetch(STREAM, 1);
    on_object(GPUI_API_cuMemFreeHost, HOST_BUFFER);
    fetch(OTHER_STREAM, 2);
    struct gpui_unwaited found = finish();
    assert_int_equal(found.copies, 1);
    assert_false(found.judged_all);
}

TEST(no_copy_is_called_unwaited_where_a_sync_was_lost) {
    begin();
    thread->job->trace->header.dropped[GPUI_CALL_SYNC] = 1;
    fetch(STREAM, 1);
    struct gpui_unwaited found = finish();
    assert_int_equal(found.copies, 0);
    assert_false(found.all_covered);
}
