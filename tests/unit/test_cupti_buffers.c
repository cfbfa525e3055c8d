// CUPTI's buffers follow the GPU's pace.
#include "common/system/clock.h"
#include "libgpuinterpose/cupti/buffers.h"
#include "tests/unit/support/unit.h"

static size_t records_in_next_buffer(void) {
    uint8_t *buffer = NULL;
    size_t size = 0;
    size_t records = 0;
    gpui_cupti_make_buffer(&buffer, &size, &records);
    free(buffer);
    assert_true(size >= records * 256);
    return records;
}

static size_t after_delivery(size_t kernels, uint64_t kernel_ns) {
    struct gpui_cupti_delivery delivery = {0};
    for (size_t i = 0; i < kernels; i++) {
        gpui_cupti_count_record(&delivery,
                                (struct gpui_span){GPUI_SECOND + i * kernel_ns, kernel_ns});
    }
    gpui_cupti_learn_pace(&delivery);
    return records_in_next_buffer();
}

TEST(buffers_grow_when_short_work_fills_them_and_shrink_for_long_work) {
    assert_int_equal(records_in_next_buffer(), 2);
    assert_int_equal(after_delivery(1, GPUI_US), 2);
    assert_int_equal(after_delivery(2, 0), 2);
    assert_int_equal(after_delivery(2, GPUI_US), 16);
    assert_int_equal(after_delivery(16, 5 * GPUI_MS), 80);
    assert_int_equal(after_delivery(80, GPUI_US), 640);
    assert_int_equal(after_delivery(640, GPUI_US), 1024);
    assert_int_equal(after_delivery(3, GPUI_US), 1024);
    assert_int_equal(after_delivery(1024, 10 * GPUI_MS), 40);
    assert_int_equal(after_delivery(40, GPUI_SECOND), 2);
}
