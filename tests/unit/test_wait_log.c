// A log of waits reads the same from its temporary file as from memory.
#include "tests/unit/support/unit.h"
#include "tools/analysis/ranks/wait_log.h"

enum {
    LOGS = 2,
    BLOCKS = 3,
    WAITS = BLOCKS * GPUI_WAITS_PER_BLOCK + 5,
    APART_NS = 10,
};

static void expect_waits(const struct gpui_wait_log *log, uint64_t late, uint64_t stride) {
    struct gpui_wait_reader reader = {.log = log};
    for (uint64_t i = 0; i < WAITS; i += stride) {
        const struct gpui_peer_wait *wait = gpui_wait_at(&reader, i * APART_NS);
        struct gpui_peer_wait expected = {i * APART_NS, i * APART_NS + 1, late};
        assert_non_null(wait);
        assert_memory_equal(wait, &expected, sizeof expected);
        assert_null(gpui_wait_at(&reader, i * APART_NS + 1));
    }
    assert_null(gpui_wait_at(&reader, WAITS * APART_NS));
}

static void expect_logs_to_read_back(struct gpui_spill spill, size_t spilled_blocks) {
    struct gpui_wait_log logs[LOGS] = {0};
    for (uint64_t i = 0; i < WAITS; i++) {
        for (uint64_t late = 0; late < LOGS; late++) {
            gpui_wait_log_add(&logs[late], &spill,
                              (struct gpui_peer_wait){i * APART_NS, i * APART_NS + 1, late});
        }
    }
    for (uint64_t late = 0; late < LOGS; late++) {
        assert_int_equal(logs[late].blocks.count, spilled_blocks);
        expect_waits(&logs[late], late, 1);
        expect_waits(&logs[late], late, 2 * GPUI_WAITS_PER_BLOCK + 1);
        gpui_wait_log_free(&logs[late]);
    }
    gpui_spill_close(&spill);
}

TEST(wait_logs_share_one_temporary_file) {
    expect_logs_to_read_back((struct gpui_spill){0}, BLOCKS);
}

TEST(wait_logs_stay_in_memory_where_the_file_takes_nothing) {
    FILE *read_only = fopen(unit_file("spill", ""), "r");
    assert_non_null(read_only);
    expect_logs_to_read_back((struct gpui_spill){.file = read_only}, 0);
}
