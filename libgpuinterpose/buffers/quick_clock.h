// CLOCK_MONOTONIC_RAW for one thread, from the processor's counter, with no call and no fence. It
// is set by the real clock every millisecond, and is that clock where the counter cannot be
// trusted.
#ifndef GPUI_BUFFERS_QUICK_CLOCK_H
#define GPUI_BUFFERS_QUICK_CLOCK_H

#include "common/system/clock.h"

// All zeros is a clock that has not been read.
struct gpui_quick_clock {
    uint64_t set_ticks;
    uint64_t set_ns;
    uint64_t valid_ticks; // after it was set
    uint64_t ns_per_tick; // with 32 bits after the point
    uint64_t latest_ns;
    uint64_t measured_ticks; // when the last measurement of the rate ended
    uint64_t measured_ns;
};

// Once, before any is read.
void gpui_quick_clocks_start(void);

uint64_t gpui_quick_clock_set(struct gpui_quick_clock *clock);

static inline uint64_t gpui_ticks(void) {
#ifdef __x86_64__
    return __builtin_ia32_rdtsc();
#else
    return 0;
#endif
}

// Never goes back.
static inline uint64_t gpui_quick_now_ns(struct gpui_quick_clock *clock) {
    uint64_t ticks = clock->valid_ticks ? gpui_ticks() - clock->set_ticks : 0;
    uint64_t now_ns = ticks < clock->valid_ticks
                          ? clock->set_ns + (ticks * clock->ns_per_tick >> 32)
                          : gpui_quick_clock_set(clock);
    clock->latest_ns = now_ns > clock->latest_ns ? now_ns : clock->latest_ns;
    return clock->latest_ns;
}

#endif
