#include "libgpuinterpose/support/own_threads.h"

#include <errno.h>
#include <signal.h>

#include "common/system/clock.h"

enum {
    // The default follows ulimit -s, which batch jobs often set to gigabytes.
    STACK_BYTES = 4 << 20
};

bool gpui_main_thread_left;

bool gpui_start_thread(pthread_t *thread, void *(*run)(void *argument), void *argument) {
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    int error = pthread_create(thread, &attributes, run, argument);
    if (error == EINVAL) { // the program's thread-local data does not fit
        error = pthread_create(thread, NULL, run, argument);
    }
    pthread_attr_destroy(&attributes);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return !error;
}

bool gpui_join_within(pthread_t thread, uint64_t limit_ns) {
    struct timespec deadline = gpui_timespec(gpui_clock_ns(CLOCK_REALTIME) + limit_ns);
    int cancel_state = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    int error =
        limit_ns ? pthread_timedjoin_np(thread, NULL, &deadline) : pthread_join(thread, NULL);
    pthread_setcancelstate(cancel_state, NULL);
    if (error) {
        pthread_detach(thread);
    }
    return !error;
}
