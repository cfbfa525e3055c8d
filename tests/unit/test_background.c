// A drain waits for its job, whatever signals come, and the thread goes on after it.
#include <signal.h>
#include <unistd.h>

#include "libgpuinterpose/support/background.h"
#include "tests/unit/support/unit.h"

enum {
    SIGNALS = 20
};

static pthread_t drainer;
static sem_t first_job_done;
static int jobs;
static int last_jobs;
static volatile sig_atomic_t signals_handled;

static void handle_signal(int number) {
    (void)number;
    signals_handled = 1;
}

// Each job that was asked for interrupts the wait for it.
static void work(bool last) {
    for (int i = 0; jobs && i < SIGNALS; i++) {
        pthread_kill(drainer, SIGUSR1);
        usleep(1000);
    }
    last_jobs += last;
    if (!jobs++) {
        sem_post(&first_job_done);
    }
}

TEST(a_drain_outlasts_signals_and_leaves_the_thread_running) {
    static struct gpui_background background = {
        .name = "gpui-test", .work = work, .interval_ns = 3600 * GPUI_SECOND};
    struct sigaction before;
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handle_signal}, &before);
    drainer = pthread_self();
    sem_init(&first_job_done, 0, 0);
    gpui_background_start(&background, 0);
    sem_wait(&first_job_done);
    for (int drains = 1; drains <= 2; drains++) {
        gpui_background_drain(&background, false, 2 * GPUI_SECOND);
        assert_int_equal(jobs, 1 + drains);
    }
    assert_int_equal(last_jobs, 0);
    gpui_background_drain(&background, true, 2 * GPUI_SECOND);
    gpui_background_drain(&background, true, 2 * GPUI_SECOND);
    gpui_background_drain(&background, false, 2 * GPUI_SECOND);
    assert_int_equal(jobs, 4);
    assert_int_equal(last_jobs, 1);
    assert_true(signals_handled);
    sigaction(SIGUSR1, &before, NULL);
}
