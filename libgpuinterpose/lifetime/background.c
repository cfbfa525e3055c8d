#include "libgpuinterpose/lifetime/background.h"

#include <errno.h>
#include <pthread.h>

#include "common/system/clock.h"
#include "libgpuinterpose/recorder/guest.h"

// Far above a flush's few milliseconds, even on a crowded core.
#define DRAIN_LIMIT_NS (2 * GPUI_SECOND)

static GPUI_THREAD_LOCAL const cpu_set_t *granted_cores;

const cpu_set_t *gpui_background_granted_cores(void) {
    return granted_cores;
}

// Not a cancellation point, since fork, _exit and exec are none.
static bool wait_for(sem_t *semaphore, uint64_t limit_ns) {
    int cancel_state = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    struct timespec deadline = gpui_timespec(gpui_clock_ns(CLOCK_REALTIME) + limit_ns);
    int result = 0;
    do {
        result = sem_timedwait(semaphore, &deadline);
    } while (result != 0 && errno == EINTR);
    pthread_setcancelstate(cancel_state, NULL);
    return result == 0;
}

static void rest(struct gpui_background *background) {
    __atomic_store_n(&background->overdue, false, __ATOMIC_RELAXED);
    sem_post(&background->at_rest);
}

static void work_between_forks(struct gpui_background *background, bool last) {
    while (sem_wait(&background->at_rest) != 0) {
    }
    gpui_keep_off_program_cores(&background->placement);
    background->work(last);
    rest(background);
}

static void *run(void *argument) {
    struct gpui_background *background = argument;
    gpui_inside = true;
    pthread_setname_np(pthread_self(), background->name);
    gpui_private_descriptors = background->private_descriptors && gpui_leave_program_descriptors();
    granted_cores = &background->placement.granted;
    gpui_keep_off_program_cores(&background->placement);
    background->work(false);
    rest(background);
    for (bool last = false; !last;) {
        uint64_t pause_ns = background->pause_ns ? background->pause_ns() : 0;
        bool asked =
            wait_for(&background->wake,
                     pause_ns > background->interval_ns ? pause_ns : background->interval_ns);
        if (__atomic_load_n(&background->dismissed, __ATOMIC_ACQUIRE)) {
            break;
        }
        last = asked && __atomic_load_n(&background->stopping, __ATOMIC_ACQUIRE);
        work_between_forks(background, last);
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

void gpui_background_start(struct gpui_background *background) {
    sem_init(&background->wake, 0, 0);
    sem_init(&background->done, 0, 0);
    sem_init(&background->at_rest, 0, 0);
    background->overdue = false;
    background->stopping = false;
    background->dismissed = false;
    background->placement = (struct gpui_placement){.reserved = gpui_reserved_cores()};
    bool started = gpui_start_thread(&background->thread, run, background);
    __atomic_store_n(&background->running, started, __ATOMIC_RELEASE);
}

bool gpui_background_pause(struct gpui_background *background) {
    if (!__atomic_load_n(&background->running, __ATOMIC_ACQUIRE)) {
        return false;
    }
    bool overdue = __atomic_load_n(&background->overdue, __ATOMIC_RELAXED);
    bool paused = wait_for(&background->at_rest, overdue ? 0 : background->fork_wait_ns);
    __atomic_store_n(&background->overdue, !paused, __ATOMIC_RELAXED);
    return paused;
}

void gpui_background_resume(struct gpui_background *background) {
    rest(background);
}

void gpui_background_stop(struct gpui_background *background) {
    if (__atomic_exchange_n(&background->running, false, __ATOMIC_ACQ_REL)) {
        __atomic_store_n(&background->dismissed, true, __ATOMIC_RELEASE);
        sem_post(&background->wake);
        pthread_join(background->thread, NULL);
    }
}

void gpui_background_drain(struct gpui_background *background, bool last) {
    if (!__atomic_load_n(&background->running, __ATOMIC_ACQUIRE) ||
        __atomic_fetch_or(&background->stopping, last, __ATOMIC_ACQ_REL)) {
        return;
    }
    sem_post(&background->wake);
    wait_for(&background->done, DRAIN_LIMIT_NS);
}
