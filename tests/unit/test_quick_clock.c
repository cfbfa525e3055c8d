// The quick clock keeps to the real one.
#include "libgpuinterpose/buffers/quick_clock.h"
#include "tests/unit/support/unit.h"

// Far below the microseconds that lie between a launch and its kernel.
enum {
    TOLERANCE_NS = 500
};

static void follow_real_clock(struct gpui_quick_clock *clock) {
    uint64_t last_ns = 0;
    for (uint64_t end_ns = gpui_now_ns() + 100 * GPUI_MS; last_ns < end_ns;) {
        uint64_t before_ns = gpui_now_ns();
        uint64_t now_ns = gpui_quick_now_ns(clock);
        assert_in_range(now_ns, before_ns - TOLERANCE_NS, gpui_now_ns() + TOLERANCE_NS);
        assert_true(now_ns >= last_ns);
        last_ns = now_ns;
    }
}

TEST(the_quick_clock_keeps_to_the_real_one_through_a_jump_of_the_counter) {
    gpui_quick_clocks_start();
    struct gpui_quick_clock clock = {0};
    follow_real_clock(&clock);
    clock.set_ticks -= GPUI_SECOND;
    clock.measured_ticks -= GPUI_SECOND;
    follow_real_clock(&clock);
}
