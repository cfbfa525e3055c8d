// Linked into a copy of the library, so that one process can leave CUPTI many times, with the code
// that a job runs once. It does so under any version of CUPTI.
#include <unistd.h>

#include "common/system/clock.h"
#include "libgpuinterpose/support/reentry.h"
#include "libgpuinterpose/windows/call_gate.h"
#include "libgpuinterpose/windows/cupti_exit.h"
#include "libgpuinterpose/windows/window.h"

#define ALL_TRIES_NS (5 * GPUI_SECOND)

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's name
bool __wrap_gpui_cupti_can_finalise(uint32_t version);

bool __wrap_gpui_cupti_can_finalise(uint32_t version) {
    return version != 0;
}
// NOLINTEND(bugprone-reserved-identifier)

// The library exports the names that begin with "cu".
GPUI_EXPORT bool cupti_restart(void);
GPUI_EXPORT bool cupti_leave(void);

// As at a job's start: with no call under way, no graph and an idle GPU. False if it is not on.
bool cupti_restart(void) {
    struct gpui_settings settings = gpui_settings_read();
    gpui_inside = true;
    gpui_cupti_exit_forget();
    gpui_windows_attach(&settings);
    gpui_inside = false;
    return gpui_shared->window.progress.time_source == GPUI_TIMES_CUPTI;
}

// False if it was not finalised.
bool cupti_leave(void) {
    static const struct gpui_background no_thread;
    gpui_inside = true;
    uint64_t stall_ns = 0;
    uint64_t until_ns = gpui_now_ns() + ALL_TRIES_NS;
    bool has_left = false;
    while (!(has_left = gpui_begin_cupti_exit() && gpui_try_cupti_exit(&no_thread, &stall_ns)) &&
           gpui_now_ns() < until_ns) {
        usleep(100);
    }
    gpui_release_calls();
    gpui_inside = false;
    return has_left && !(gpui_trace_header->flags & GPUI_CUPTI_STAYED);
}
