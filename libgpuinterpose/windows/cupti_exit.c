#include "libgpuinterpose/windows/cupti_exit.h"

#include "common/system/clock.h"
#include "libgpuinterpose/buffers/shared.h"
#include "libgpuinterpose/cuda/driver.h"
#include "libgpuinterpose/cuda/driver_state.h"
#include "libgpuinterpose/cupti/contexts.h"
#include "libgpuinterpose/cupti/session.h"
#include "libgpuinterpose/windows/call_gate.h"

// A hold costs nothing while the GPU works its queue off, but all of its time if that work awaits
// a call that is held. So it is short at first, and each later one is twice as long: 1.6 s in all.
#define FIRST_PATIENCE_NS (25 * GPUI_MS)
#define MOST_TRIES 6
// The last goes on while the GPU keeps finishing work: JAX may be seconds ahead of it. But a job
// that has waited more often than this since the first try has a thread that is not ahead.
#define MOST_WAITS 2
#define LONGEST_HOLD_NS (5 * GPUI_SECOND)
#define PROGRESS_LOOK_NS (50 * GPUI_MS)
#define TRY_INTERVAL_NS (250 * GPUI_MS)
// One that lasts longer failed to end.
#define LONGEST_CAPTURE_NS (60 * GPUI_SECOND)
#define LOOK_NS (200 * GPUI_US)

static pthread_mutex_t contexts_lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    unsigned tries;
    uint32_t waits_before;
    uint64_t held_since_ns;
    uint64_t due_ns;
    uint64_t capturing_since_ns;
} leaving;

static bool awaits_capture(uint64_t now_ns) {
    if (!gpui_any_capture()) {
        leaving.capturing_since_ns = 0;
        return false;
    }
    leaving.capturing_since_ns = leaving.capturing_since_ns ? leaving.capturing_since_ns : now_ns;
    return now_ns < leaving.capturing_since_ns + LONGEST_CAPTURE_NS;
}

bool gpui_begin_cupti_exit(void) {
    uint64_t now_ns = gpui_now_ns();
    if (awaits_capture(now_ns) || now_ns < leaving.due_ns) {
        return false;
    }
    if (!leaving.tries) {
        leaving.waits_before = __atomic_load_n(&gpui_gated_waits, __ATOMIC_RELAXED);
    }
    leaving.held_since_ns = now_ns;
    gpui_hold_calls(FIRST_PATIENCE_NS << leaving.tries);
    return true;
}

static bool is_ahead_of_gpu(void) {
    return __atomic_load_n(&gpui_gated_waits, __ATOMIC_RELAXED) - leaving.waits_before <=
           MOST_WAITS;
}

struct progress {
    uint64_t until_ns;
    uint64_t due_ns;
    uint64_t records;
};

static void extend_while_gpu_works(struct progress *progress) {
    uint64_t now_ns = gpui_now_ns();
    uint64_t patience_ns = FIRST_PATIENCE_NS << leaving.tries;
    if (now_ns < progress->due_ns || now_ns + patience_ns > progress->until_ns) {
        return;
    }
    gpui_cupti_flush(false);
    uint64_t records = __atomic_load_n(&gpui_shared->window.cupti_records, __ATOMIC_RELAXED);
    if (progress->due_ns && records != progress->records) {
        gpui_extend_hold(patience_ns);
    }
    progress->records = records;
    progress->due_ns = now_ns + PROGRESS_LOOK_NS;
}

// CUPTI knows of kernels and copies without waiting for them, so one that never ends does no harm.
static bool await_quiet(const struct gpui_background *own_thread) {
    struct progress progress = {.until_ns = gpui_now_ns() + LONGEST_HOLD_NS};
    while (gpui_calls_are_held()) {
        if (leaving.tries == MOST_TRIES - 1 && is_ahead_of_gpu() &&
            !gpui_background_is_awaited(own_thread)) {
            extend_while_gpu_works(&progress);
        }
        if (!gpui_any_call_is_past_gate()) {
            if (gpui_any_capture()) {
                return false;
            }
            if (gpui_cupti_has_all_work()) {
                return true;
            }
        }
        struct timespec pause = gpui_timespec(LOOK_NS);
        nanosleep(&pause, NULL);
    }
    return false;
}

// For what CUPTI does not know of, such as a host function. Unlike finalising, this blocks nobody.
static bool synchronise(void) {
    pthread_mutex_lock(&contexts_lock);
    bool is_idle = true;
    uint64_t context = 0;
    for (size_t i = 0; is_idle && (context = gpui_cupti_context_at(i)); i++) {
        gpui_extend_hold(FIRST_PATIENCE_NS); // or a capture might begin just before it
        is_idle = gpui_calls_are_held() && gpui_driver_synchronise(context);
    }
    pthread_mutex_unlock(&contexts_lock);
    return is_idle;
}

bool gpui_try_cupti_exit(const struct gpui_background *own_thread, uint64_t *stall_ns) {
    if (await_quiet(own_thread)) {
        uint64_t quiet_ns = gpui_now_ns();
        if (gpui_cupti_is_taken() || (synchronise() && gpui_hold_calls_firmly())) {
            gpui_cupti_stop(true);
            *stall_ns = gpui_now_ns() - quiet_ns;
            return true;
        }
    }
    gpui_release_calls();
    gpui_trace_header->held_ns += is_ahead_of_gpu() ? 0 : gpui_now_ns() - leaving.held_since_ns;
    if (awaits_capture(gpui_now_ns())) {
        return false;
    }
    if (++leaving.tries < MOST_TRIES) {
        leaving.due_ns = gpui_now_ns() + TRY_INTERVAL_NS;
        return false;
    }
    leaving.due_ns = UINT64_MAX;
    __atomic_fetch_or(&gpui_trace_header->flags, GPUI_CUPTI_STAYED, __ATOMIC_RELAXED);
    return gpui_cupti_stop(false);
}

void gpui_cupti_exit_leave_contexts(void) {
    if (gpui_lock_or_give_up(&contexts_lock)) {
        gpui_cupti_forget_contexts();
        pthread_mutex_unlock(&contexts_lock);
    }
}

void gpui_cupti_exit_forget(void) {
    pthread_mutex_init(&contexts_lock, NULL);
    leaving = (__typeof__(leaving)){0};
    gpui_cupti_forget_contexts();
}
