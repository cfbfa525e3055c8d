// A log of spans reads the same from its temporary file as from memory.
#include <sys/resource.h>

#include "tests/unit/support/unit.h"
#include "tools/trace/span_log.h"

enum {
    LOGS = 2,
    BLOCKS = 3,
    SPANS = BLOCKS * GPUI_SPANS_PER_BLOCK + 5,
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
        expect_spans(&logs[detail], detail, 2 * GPUI_SPANS_PER_BLOCK + 1);
        gpui_span_log_free(&logs[detail]);
    }
}

TEST(span_logs_share_one_temporary_file) {
    expect_logs_to_read_back(true);
}

TEST(span_logs_stay_in_memory_where_no_file_can_be_had) {
    expect_logs_to_read_back(false);
}
