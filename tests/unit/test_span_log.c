// A log of spans reads the same from its temporary file as from memory.
#include <sys/resource.h>

#include "tests/unit/support/unit.h"
#include "tools/trace/span_log.h"

enum {
    LOGS = 2,
    BLOCKS = 3,
    SPANS = BLOCKS * GPUI_LOG_BLOCK_WORDS + 5,
    APART_NS = 10,
};

static void expect_spans(const struct gpui_span_log *log, uint64_t detail, uint64_t stride) {
    struct gpui_span_reader reader = {.log = log};
    for (uint64_t i = 0; i < SPANS; i += stride) {
        const struct gpui_logged_span *span = gpui_span_at(&reader, i * APART_NS);
        struct gpui_logged_span expected = {i * APART_NS, i * APART_NS + 1, detail};
        assert_non_null(span);
        assert_memory_equal(span, &expected, sizeof expected);
        assert_null(gpui_span_at(&reader, i * APART_NS + 1));
    }
    assert_null(gpui_span_at(&reader, SPANS * APART_NS));
}

static void expect_logs_to_read_back(bool with_file) {
    struct gpui_span_log logs[LOGS] = {0};
    struct rlimit descriptors;
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &descriptors), 0);
    setrlimit(RLIMIT_NOFILE,
              &(struct rlimit){with_file ? descriptors.rlim_cur : 0, descriptors.rlim_max});
    for (uint64_t i = 0; i < SPANS; i++) {
        for (uint64_t detail = 0; detail < LOGS; detail++) {
            gpui_span_log_add(&logs[detail],
                              (struct gpui_logged_span){i * APART_NS, i * APART_NS + 1, detail});
        }
    }
    setrlimit(RLIMIT_NOFILE, &descriptors);
    for (uint64_t detail = 0; detail < LOGS; detail++) {
        assert_int_equal(logs[detail].blocks.count, with_file ? BLOCKS : 0);
        expect_spans(&logs[detail], detail, 1);
        expect_spans(&logs[detail], detail, 2 * GPUI_LOG_BLOCK_WORDS + 1);
        gpui_span_log_free(&logs[detail]);
    }
}

TEST(span_logs_share_one_temporary_file) {
    expect_logs_to_read_back(true);
}

TEST(span_logs_stay_in_memory_where_no_file_can_be_had) {
    expect_logs_to_read_back(false);
}

// Each field is at one of the limits of a short span, or just beyond.
static struct gpui_logged_span span_after(struct gpui_logged_span last, uint64_t number) {
    const uint64_t later_ns[] = {0, (1 << GPUI_START_BITS) - 1, 1 << GPUI_START_BITS};
    const uint64_t lengths_ns[] = {0, (1 << GPUI_LENGTH_BITS) - 1, 1 << GPUI_LENGTH_BITS,
                                   UINT64_MAX};
    const int64_t changes[] = {-GPUI_DETAIL_BIAS - 1, -GPUI_DETAIL_BIAS, 0, GPUI_DETAIL_BIAS - 1,
                               GPUI_DETAIL_BIAS};
    uint64_t start_ns = last.start_ns + later_ns[number % GPUI_COUNT_OF(later_ns)];
    return (struct gpui_logged_span){
        start_ns, start_ns + lengths_ns[number % GPUI_COUNT_OF(lengths_ns)],
        last.detail + (uint64_t)changes[number % GPUI_COUNT_OF(changes)]};
}

TEST(short_and_whole_spans_read_back_across_blocks) {
    struct gpui_span_log log = {0};
    struct gpui_logged_span span = {0};
    for (uint64_t i = 0; i < SPANS; i++) {
        span = span_after(span, i);
        gpui_span_log_add(&log, span);
    }
    struct gpui_span_reader reader = {.log = &log};
    span = (struct gpui_logged_span){0};
    for (; reader.next < SPANS; reader.next++) {
        span = span_after(span, reader.next);
        assert_memory_equal(gpui_span_peek(&reader), &span, sizeof span);
    }
    assert_null(gpui_span_peek(&reader));
    gpui_span_log_free(&log);
}
