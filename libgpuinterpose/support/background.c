#include "libgpuinterpose/support/background.h"

#include <errno.h>
#include <pthread.h>

#include "common/system/clock.h"
#include "libgpuinterpose/support/fork_gate.h"
#include "libgpuinterpose/support/own_threads.h"
#include "libgpuinterpose/support/reentry.h"

enum {
    MOST_WAITS = 4
};

static GPUI_THREAD_LOCAL const cpu_set_t *granted_cores;

const cpu_set_t *gpui_background_granted_cores(void) {
    return granted_cores;
}

static bool wait_for(sem_t *semaphore, uint64_t limit_ns) {
    struct timespec deadline = gpui_timespec(gpui_clock_ns(CLOCK_REALTIME) + limit_ns);
    int result = 0;
    do {
        result = sem_timedwait(semaphore, &deadline);
    } while (result != 0 && errno == EINTR);
    return result == 0;
}

static void *run(void *argument) {
    struct gpui_background *background = argument;
    gpui_inside = true;
    gpui_await_forks();
    pthread_setname_np(pthread_self(), background->name);
    granted_cores = &background->placement.granted;
    gpui_keep_off_program_cores(&background->placement);
    background->work(false);
    gpui_end_job();
    for (bool last = false; !last;) {
        uint64_t pause_ns = background->pause_ns ? background->pause_ns() : 0;
        bool asked =
            wait_for(&background->wake,
                     pause_ns > background->interval_ns ? pause_ns : background->interval_ns);
        if (__atomic_load_n(&background->dismissed, __ATOMIC_ACQUIRE)) {
            break;
        }
        // A plain waking must not answer a drain that comes while its job is under way.
        asked = asked && __atomic_exchange_n(&background->draining, false, __ATOMIC_ACQ_REL);
        last = asked && __atomic_load_n(&background->stopping, __ATOMIC_ACQUIRE);
        gpui_keep_off_program_cores(&background->placement);
        gpui_announce_job();
        gpui_await_forks();
        background->work(last);
        gpui_end_job();
        // Nobody joins it then, which a sanitizer in the program would report as a leak.
        if (last && __atomic_exchange_n(&background->running, false, __ATOMIC_ACQ_REL)) {
            pthread_detach(pthread_self());
        }
        if (asked) {
            sem_post(&background->done);
        }
    }
    return NULL;
}

bool gpui_background_start(struct gpui_background *background, int program_pid) {
    sem_init(&background->wake, 0, 0);
    sem_init(&background->done, 0, 0);
    background->stopping = false;
    background->dismissed = false;
    background->draining = false;
    background->placement =
        (struct gpui_placement){.program_pid = program_pid, .reserved = gpui_reserved_cores()};
    gpui_announce_job(); // a thread may take locks before it runs any code of ours
    bool started = gpui_start_thread(&background->thread, run, background);
    if (started) {
        pthread_getcpuclockid(background->thread, &background->cpu_clock);
    } else {
        gpui_end_job();
    }
    __atomic_store_n(&background->running, started, __ATOMIC_RELEASE);
    return started;
}

bool gpui_background_wake(struct gpui_background *background) {
    return __atomic_load_n(&background->running, __ATOMIC_ACQUIRE) &&
           sem_post(&background->wake) == 0;
}

bool gpui_background_is_awaited(const struct gpui_background *background) {
    return __atomic_load_n(&background->draining, __ATOMIC_ACQUIRE) ||
           __atomic_load_n(&background->dismissed, __ATOMIC_ACQUIRE);
}

void gpui_background_stop(struct gpui_background *background) {
    if (__atomic_exchange_n(&background->running, false, __ATOMIC_ACQ_REL)) {
        __atomic_store_n(&background->dismissed, true, __ATOMIC_RELEASE);
        sem_post(&background->wake);
        pthread_join(background->thread, NULL);
    }
}

// Since it had spent `*ran_ns` on a core.
static bool has_run(const struct gpui_background *background, uint64_t *ran_ns) {
    struct timespec time = {0};
    clock_gettime(background->cpu_clock, &time);
    uint64_t before_ns = *ran_ns;
    *ran_ns = (uint64_t)time.tv_sec * GPUI_SECOND + (uint64_t)time.tv_nsec + 1;
    return *ran_ns != before_ns;
}

void gpui_background_drain(struct gpui_background *background, bool last, uint64_t patience_ns) {
    if (!__atomic_load_n(&background->running, __ATOMIC_ACQUIRE) ||
        __atomic_fetch_or(&background->stopping, last, __ATOMIC_ACQ_REL)) {
        return;
    }
    // The wait is a cancellation point, which _exit and exec are not.
    int cancel_state = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    while (sem_trywait(&background->done) == 0) { // a late answer to an earlier drain
    }
    uint64_t ran_ns = 0;
    __atomic_store_n(&background->draining, true, __ATOMIC_RELEASE);
    sem_post(&background->wake);
    for (int waits = 0; waits < MOST_WAITS && has_run(background, &ran_ns) &&
                        !wait_for(&background->done, patience_ns);
         waits++) {
    }
    pthread_setcancelstate(cancel_state, NULL);
}
