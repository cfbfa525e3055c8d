// A cursor gives each wanted event once, in order of its start, however the chunks lie.
#include "tests/unit/support/answers.h"
#include "tests/unit/support/trace_builder.h"
#include "tools/trace/cursor.h"

#define EVERY_KIND (GPUI_CALL_MASK | GPUI_WORK_MASK)

static void add(struct trace *trace, unsigned lane, unsigned kind, uint64_t start_ns,
                uint64_t duration_ns) {
    trace_event(trace, lane, kind, (union gpui_fields){.span = {START_NS + start_ns, duration_ns}});
}

static void close_cursor(void *cursor) {
    gpui_cursor_close(cursor);
}

static struct gpui_cursor *open_cursor(unsigned mask, uint64_t from_ns) {
    struct gpui_process *process = open_run("run")->items[0];
    return unit_defer(close_cursor, gpui_cursor_open(process, mask, START_NS + from_ns));
}

static void expect_next(struct gpui_cursor *cursor, unsigned kind, uint64_t start_ns) {
    const struct gpui_event *next = gpui_cursor_next(cursor);
    assert_non_null(next);
    struct gpui_event event = next ? *next : (struct gpui_event){0};
    assert_int_equal(event.kind, kind);
    assert_int_equal(event.fields.span.start_ns, START_NS + start_ns);
}

TEST(cursor_merges_threads_across_chunks) {
    enum {
        EVENTS = 60000
    };
    struct trace *trace = trace_start("run", 1);
    for (uint64_t i = 0; i < EVENTS; i++) {
        unsigned lane = (unsigned)gpui_min(unit_random(12), 5); // one fills its chunks sooner
        add(trace, lane, GPUI_CALL_LAUNCH, i, unit_random(1000));
    }
    assert_true(trace->chunks > 10);
    trace_finish(trace);
    struct gpui_cursor *cursor = open_cursor(EVERY_KIND, 0);
    for (uint64_t i = 0; i < EVENTS; i++) {
        expect_next(cursor, GPUI_CALL_LAUNCH, i);
    }
    assert_null(gpui_cursor_next(cursor));
    assert_null(gpui_cursor_next(cursor));
}

TEST(cursor_sorts_work_that_was_delivered_out_of_order) {
    enum {
        EVENTS = 1000,
        STRIDE = 377, // shares no factor with EVENTS
    };
    struct trace *trace = trace_start("run", 1);
    for (uint64_t i = 0; i < EVENTS; i++) {
        add(trace, 0, GPUI_WORK_KERNEL, i * STRIDE % EVENTS, 1);
        if (i % 64 == 0) {
            trace_end_chunk(trace, 0);
        }
    }
    trace_finish(trace);
    struct gpui_cursor *cursor = open_cursor(EVERY_KIND, 0);
    for (uint64_t i = 0; i < EVENTS; i++) {
        expect_next(cursor, GPUI_WORK_KERNEL, i);
    }
    assert_null(gpui_cursor_next(cursor));
}

TEST(cursor_puts_a_call_before_work_of_the_same_instant) {
    struct trace *trace = trace_start("run", 1);
    add(trace, 0, GPUI_WORK_KERNEL, 5, 1);
    add(trace, 1, GPUI_CALL_LAUNCH, 5, 1);
    trace_finish(trace);
    struct gpui_cursor *cursor = open_cursor(EVERY_KIND, 0);
    expect_next(cursor, GPUI_CALL_LAUNCH, 5);
    expect_next(cursor, GPUI_WORK_KERNEL, 5);
}

TEST(cursor_gives_only_the_kinds_asked_for) {
    struct trace *trace = trace_start("run", 1);
    add(trace, 0, GPUI_CALL_LAUNCH, 1, 1);
    add(trace, 0, GPUI_EVENT_KINDS - 1, 2, 1); // a later version's
    add(trace, 0, GPUI_CALL_SYNC, 3, 1);
    add(trace, 1, GPUI_WORK_KERNEL, 2, 1);
    trace_finish(trace);
    struct gpui_cursor *cursor = open_cursor(1 << GPUI_CALL_SYNC, 0);
    expect_next(cursor, GPUI_CALL_SYNC, 3);
    assert_null(gpui_cursor_next(cursor));
}

TEST(cursor_starts_with_what_is_under_way) {
    struct trace *trace = trace_start("run", 1);
    add(trace, 0, GPUI_CALL_SYNC, 0, 100);
    add(trace, 1, GPUI_CALL_LAUNCH, 10, 5);
    add(trace, 1, GPUI_CALL_LAUNCH, 60, 5);
    trace_finish(trace);
    struct gpui_cursor *cursor = open_cursor(EVERY_KIND, 50);
    expect_next(cursor, GPUI_CALL_SYNC, 0);
    expect_next(cursor, GPUI_CALL_LAUNCH, 60);
    assert_null(gpui_cursor_next(cursor));
}

TEST(cursor_loses_only_the_damaged_part_of_a_chunk) {
    struct trace *trace = trace_start("run", 1);
    add(trace, 0, GPUI_CALL_LAUNCH, 1, 1);
    add(trace, 0, GPUI_CALL_LAUNCH, 2, 1);
    trace->lanes[0].chunk.header.committed_bytes--;
    trace_end_chunk(trace, 0);
    add(trace, 0, GPUI_CALL_LAUNCH, 3, 1);
    trace_finish(trace);
    struct gpui_process *process = open_run("run")->items[0];
    struct gpui_cursor *cursor = unit_defer(close_cursor, gpui_cursor_open(process, EVERY_KIND, 0));
    expect_next(cursor, GPUI_CALL_LAUNCH, 1);
    expect_next(cursor, GPUI_CALL_LAUNCH, 3);
    assert_true(process->damaged);
}
