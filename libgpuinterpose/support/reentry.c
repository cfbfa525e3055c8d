#include "libgpuinterpose/support/reentry.h"

#include "common/system/clock.h"

// Starting CUPTI takes a fraction of this, even from a cold disk.
#define LOCK_LIMIT_NS (3 * GPUI_SECOND)

GPUI_THREAD_LOCAL bool gpui_inside;
GPUI_THREAD_LOCAL bool gpui_in_driver;
bool gpui_is_recorder;

bool gpui_lock_or_give_up(pthread_mutex_t *lock) {
    static GPUI_THREAD_LOCAL bool gave_up;
    struct timespec deadline =
        gpui_timespec(gpui_clock_ns(CLOCK_REALTIME) + (gave_up ? 0 : LOCK_LIMIT_NS));
    gave_up = pthread_mutex_timedlock(lock, &deadline) != 0;
    return !gave_up;
}
