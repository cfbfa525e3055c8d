#include "libgpuinterpose/samplers/pace.h"

#include "common/system/clock.h"

// It may run this far ahead of its share: the first looks cost most, and a short run needs them.
#define CREDIT_NS (3 * GPUI_SECOND)

// One slow look, as behind a lock in the kernel, must not blind it for longer than this.
#define LONGEST_PAUSE_NS (10 * GPUI_SECOND)

uint64_t gpui_pace_wait_ns(const struct gpui_pace *pace) {
    uint64_t now_ns = gpui_now_ns();
    uint64_t due_ns = pace->started_ns + pace->shortest_interval_ns;
    due_ns = pace->paid_until_ns > due_ns + CREDIT_NS ? pace->paid_until_ns - CREDIT_NS : due_ns;
    return due_ns > now_ns ? due_ns - now_ns : 0;
}

bool gpui_pace_begin(struct gpui_pace *pace, bool forced) {
    bool due = !gpui_pace_wait_ns(pace);
    if (due || forced) {
        pace->started_ns = gpui_now_ns();
        pace->spent_before_ns = gpui_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    }
    return due || forced;
}

void gpui_pace_end(struct gpui_pace *pace) {
    uint64_t cost_ns = gpui_clock_ns(CLOCK_THREAD_CPUTIME_ID) - pace->spent_before_ns;
    uint64_t from_ns =
        pace->paid_until_ns > pace->started_ns ? pace->paid_until_ns : pace->started_ns;
    uint64_t until_ns = from_ns + (uint64_t)((double)cost_ns / pace->core_share);
    uint64_t limit_ns = pace->started_ns + CREDIT_NS + LONGEST_PAUSE_NS;
    pace->paid_until_ns = until_ns < limit_ns ? until_ns : limit_ns;
}
