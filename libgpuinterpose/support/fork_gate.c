#include "libgpuinterpose/support/fork_gate.h"

#include <errno.h>

#include "common/system/clock.h"
#include "libgpuinterpose/support/reentry.h"

// Short enough to keep GPU records under a second behind.
#define JOB_PATIENCE_NS (150 * GPUI_MS)
// A flush takes under 2 ms. A job may also be stuck, or need a lock that the fork holds.
#define FORK_PATIENCE_NS (5 * GPUI_MS)
#define POLL_NS (100 * GPUI_US)

// Each side counts itself in before it looks at the other. Forks give way, or a stream of them
// would starve the jobs.
static int jobs;
static int forks;

// False if the count is still above zero at the deadline.
static bool await_none(const int *count, uint64_t deadline_ns) {
    while (__atomic_load_n(count, __ATOMIC_SEQ_CST) > 0) {
        if (gpui_now_ns() >= deadline_ns) {
            return false;
        }
        struct timespec pause = gpui_timespec(POLL_NS);
        nanosleep(&pause, NULL);
    }
    return true;
}

void gpui_announce_job(void) {
    __atomic_fetch_add(&jobs, 1, __ATOMIC_SEQ_CST);
}

void gpui_await_forks(void) {
    await_none(&forks, gpui_now_ns() + JOB_PATIENCE_NS);
}

bool gpui_try_job(void) {
    gpui_announce_job();
    if (__atomic_load_n(&forks, __ATOMIC_SEQ_CST) > 0) {
        gpui_end_job();
        return false;
    }
    return true;
}

void gpui_end_job(void) {
    __atomic_fetch_sub(&jobs, 1, __ATOMIC_SEQ_CST);
}

// The fork is counted in when it starts and when it ends.
static void give_way_to_jobs(void) {
    uint64_t deadline_ns = gpui_now_ns() + FORK_PATIENCE_NS;
    bool in_time = true;
    while (in_time && __atomic_load_n(&jobs, __ATOMIC_SEQ_CST) > 0) {
        __atomic_fetch_sub(&forks, 1, __ATOMIC_SEQ_CST);
        in_time = await_none(&jobs, deadline_ns);
        __atomic_fetch_add(&forks, 1, __ATOMIC_SEQ_CST);
    }
}

void gpui_gate_before_fork(void) {
    __atomic_fetch_add(&forks, 1, __ATOMIC_SEQ_CST);
    if (gpui_inside) { // it may be a job itself, or hold what one waits for
        return;
    }
    // Sleeping is a cancellation point, which fork is not.
    int saved_errno = errno;
    int cancel_state = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    give_way_to_jobs();
    pthread_setcancelstate(cancel_state, NULL);
    errno = saved_errno;
}

void gpui_gate_after_fork(bool in_child) {
    if (in_child) {
        jobs = 0;
        forks = 0;
    } else {
        __atomic_fetch_sub(&forks, 1, __ATOMIC_SEQ_CST);
    }
}
