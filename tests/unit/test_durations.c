// Totals are exact, and percentiles are within their stated 0.4%.
#include "tests/unit/support/unit.h"
#include "tools/analysis/scan/durations.h"

TEST(no_durations_give_zeros) {
    struct gpui_durations durations = {0};
    assert_between(gpui_durations_mean_ns(&durations), 0, 0);
    assert_between(gpui_durations_percentile_ns(&durations, 0.5), 0, 0);
}

TEST(one_duration_is_every_percentile) {
    const uint64_t values[] = {0, 127, 128, 123456789, UINT64_MAX};
    for (size_t i = 0; i < GPUI_COUNT_OF(values); i++) {
        struct gpui_durations durations = {0};
        gpui_durations_add(&durations, values[i]);
        assert_near(gpui_durations_percentile_ns(&durations, 0), values[i], 0);
        assert_near(gpui_durations_percentile_ns(&durations, 1), values[i], 0);
        gpui_durations_free(&durations);
    }
}

TEST(percentiles_are_by_nearest_rank) {
    struct gpui_durations durations = {0};
    for (uint64_t value = 100; value; value--) {
        gpui_durations_add(&durations, value);
    }
    assert_int_equal(durations.min_ns, 1);
    assert_int_equal(durations.max_ns, 100);
    assert_near(gpui_durations_mean_ns(&durations), 50.5, 0);
    assert_near(gpui_durations_percentile_ns(&durations, 0.5), 50, 0);
    assert_near(gpui_durations_percentile_ns(&durations, 0.505), 51, 0);
    assert_near(gpui_durations_percentile_ns(&durations, 0.95), 95, 0);
    assert_near(gpui_durations_percentile_ns(&durations, 0.99), 99, 0);
    gpui_durations_free(&durations);
}

TEST(percentiles_hold_their_accuracy_at_every_scale) {
    enum {
        COUNT = 4096 // a power of two, so that each share is exact
    };
    static uint64_t rising[COUNT];
    struct gpui_durations durations = {0};
    for (size_t i = 0; i < COUNT; i++) {
        rising[i] = i ? rising[i - 1] + 1 + rising[i - 1] / 200 : 1;
        gpui_durations_add(&durations, rising[i]);
    }
    assert_true(rising[COUNT - 1] > GPUI_SECOND);
    for (size_t i = 0; i < COUNT; i++) {
        double share = (double)(i + 1) / COUNT;
        assert_near(gpui_durations_percentile_ns(&durations, share), rising[i], 0.004);
    }
    gpui_durations_free(&durations);
}
