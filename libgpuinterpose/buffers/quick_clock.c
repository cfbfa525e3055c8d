#include "libgpuinterpose/buffers/quick_clock.h"

#include <string.h>

#include "common/system/proc.h"

#define VALID_NS GPUI_MS
// Long enough that the error of the rate comes to a few nanoseconds in VALID_NS.
#define MEASURING_NS (20 * GPUI_MS)

enum {
    // A reading of the real clock that took longer was interrupted.
    LONGEST_READING_TICKS = 600,
    // Two rates further apart than one part in this many mean a jump, as when a guest is moved.
    AGREEMENT = 10000,
};

static bool counter_is_the_clock;

// The kernel keeps this source only while the counter is steady, and the same on all cores.
void gpui_quick_clocks_start(void) {
    char source[16];
    gpui_read_small_file("/sys/devices/system/clocksource/clocksource0/current_clocksource", source,
                         sizeof source);
    counter_is_the_clock = strncmp(source, "tsc", strlen("tsc")) == 0 && gpui_ticks();
}

static void measure_rate(struct gpui_quick_clock *clock) {
    uint64_t passed_ns = clock->set_ns - clock->measured_ns;
    if (passed_ns < MEASURING_NS) {
        return;
    }
    uint64_t before = clock->ns_per_tick;
    double rate = (double)passed_ns / (double)(clock->set_ticks - clock->measured_ticks);
    clock->ns_per_tick = rate < 1000 ? (uint64_t)(rate * 0x1p32) : 0;
    uint64_t apart =
        clock->ns_per_tick > before ? clock->ns_per_tick - before : before - clock->ns_per_tick;
    clock->valid_ticks = apart < before / AGREEMENT ? (VALID_NS << 32) / before : 0;
    clock->measured_ticks = clock->set_ticks;
    clock->measured_ns = clock->set_ns;
}

uint64_t gpui_quick_clock_set(struct gpui_quick_clock *clock) {
    if (!counter_is_the_clock) {
        return gpui_now_ns();
    }
    uint64_t before = gpui_ticks();
    uint64_t now_ns = gpui_now_ns();
    uint64_t reading = gpui_ticks() - before;
    if (reading < LONGEST_READING_TICKS) {
        clock->set_ticks = before + reading / 2;
        clock->set_ns = now_ns;
        measure_rate(clock);
    }
    return now_ns;
}
