// Opens and closes windows of full detail, as the recorder orders: at the end of a wait, where the
// job has any. CUPTI times the opening where it can be left safely, and events time all else
// where they are safe.
#ifndef GPUI_WINDOWS_WINDOW_H
#define GPUI_WINDOWS_WINDOW_H

#include "libgpuinterpose/buffers/shared.h"
#include "libgpuinterpose/support/background.h"
#include "libgpuinterpose/support/settings.h"

// The last order for which the job's threads have nothing left to do.
extern uint64_t gpui_followed_order;

// At the level auto, before the first call. `collector` is to call gpui_windows_collect.
void gpui_windows_start(struct gpui_background *collector);

// Once the driver has started: gives the opening its GPU times.
void gpui_windows_attach(const struct gpui_settings *settings);

void gpui_window_advance(bool at_wait);

// After each timed call.
static inline void gpui_window_follow_order(bool at_wait) {
    if (__atomic_load_n(&gpui_shared->window.order, __ATOMIC_RELAXED) !=
        __atomic_load_n(&gpui_followed_order, __ATOMIC_RELAXED)) {
        gpui_window_advance(at_wait);
    }
}

void gpui_windows_collect(bool last);
void gpui_windows_collect_soon(void);

// Once streams may share a queue: the open window has no more GPU times.
void gpui_windows_end_events(void);

// To another profiler, whose picture events would change: the open window has no more GPU times.
void gpui_windows_hand_over(void);

void gpui_windows_forget(void);

#endif
