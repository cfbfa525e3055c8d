// Cursors that share decoders give what each would give alone, whenever they come and go.
#include "tests/unit/support/answers.h"
#include "tests/unit/support/trace_builder.h"
#include "tools/trace/cursor.h"
#include "tools/trace/decoders.h"
#include "tools/trace/workers.h"

#define EVERY_KIND (GPUI_CALL_MASK | GPUI_WORK_MASK)

enum {
    EVENTS = 40000,
    EVENTS_A_CHUNK = 100,
    DECODERS = 3,
    CALL_LANE = 0,
    WORK_LANE,
    RARE_LANE,
};

struct reading {
    struct gpui_process *process;
    struct gpui_decoders *decoders;
    unsigned mask;
    uint64_t most_events;
    uint64_t digest;
};

// It has chunks in order, chunks out of order, and one that lasts throughout.
static struct gpui_process *write_trace(void) {
    struct trace *trace = trace_start("run", 1);
    for (uint64_t i = 0; i < EVENTS; i++) {
        struct gpui_span span = {START_NS + 10 * i, 1 + unit_random(50)};
        trace_event(trace, i % 1000 ? CALL_LANE : RARE_LANE,
                    i % 7 ? GPUI_CALL_LAUNCH : GPUI_CALL_COPY,
                    (union gpui_fields){.call = {.span = span, .correlation = i, .tid = i % 3}});
        span.start_ns += unit_random(40);
        trace_event(trace, WORK_LANE, GPUI_WORK_KERNEL,
                    (union gpui_fields){.work = {.span = span, .correlation = i, .device = i % 5}});
        if (i % EVENTS_A_CHUNK == 0) {
            trace_end_chunk(trace, CALL_LANE);
            trace_end_chunk(trace, WORK_LANE);
        }
    }
    trace_finish(trace);
    return open_run("run")->items[0];
}

static void *read_events(void *argument) {
    struct reading *reading = argument;
    struct gpui_cursor *cursor = gpui_cursor_open(reading->process, reading->mask, 0);
    gpui_cursor_use_decoders(cursor, reading->decoders);
    const struct gpui_event *event = NULL;
    for (uint64_t i = 0; i < reading->most_events && (event = gpui_cursor_next(cursor)); i++) {
        size_t size =
            event->kind == GPUI_WORK_KERNEL ? sizeof event->fields.work : sizeof event->fields.call;
        reading->digest = reading->digest * 31 + event->kind + gpui_hash(&event->fields, size);
    }
    gpui_cursor_close(cursor);
    return NULL;
}

static void expect_same_events(bool side_by_side) {
    struct gpui_process *process = write_trace();
    struct gpui_decoders *decoders = gpui_decoders_start(process, EVERY_KIND, DECODERS);
    assert_non_null(decoders);
    struct reading readings[] = {
        {process, decoders, EVERY_KIND, EVENTS / 3, 0},
        {process, decoders, EVERY_KIND, UINT64_MAX, 0},
        {process, decoders, GPUI_WORK_MASK, UINT64_MAX, 0},
        {process, decoders, 1 << GPUI_CALL_COPY, UINT64_MAX, 0},
    };
    pthread_t threads[GPUI_COUNT_OF(readings)];
    for (size_t i = 0; i < GPUI_COUNT_OF(readings); i++) {
        if (side_by_side) {
            assert_true(gpui_start_worker(&threads[i], read_events, &readings[i]));
        } else {
            read_events(&readings[i]);
        }
    }
    for (size_t i = 0; side_by_side && i < GPUI_COUNT_OF(readings); i++) {
        pthread_join(threads[i], NULL);
    }
    gpui_decoders_stop(decoders);
    for (size_t i = 0; i < GPUI_COUNT_OF(readings); i++) {
        struct reading alone = {process, NULL, readings[i].mask, readings[i].most_events, 0};
        read_events(&alone);
        assert_int_not_equal(alone.digest, 0);
        assert_int_equal(readings[i].digest, alone.digest);
    }
}

TEST(cursors_side_by_side_share_decoders) {
    expect_same_events(true);
}

TEST(a_cursor_that_comes_late_decodes_for_itself) {
    expect_same_events(false);
}
