// Jobs get their turns among forks that never let up.
#include <pthread.h>
#include <unistd.h>

#include "libgpuinterpose/support/fork_gate.h"
#include "tests/unit/support/unit.h"

enum {
    FORKERS = 4,
    JOBS = 20,
    FORK_US = 2000,
};

static bool stop;
static int forking;

static void *keep_forking(void *unused) {
    while (!__atomic_load_n(&stop, __ATOMIC_RELAXED)) {
        gpui_gate_before_fork();
        __atomic_fetch_add(&forking, 1, __ATOMIC_SEQ_CST);
        usleep(FORK_US);
        __atomic_fetch_sub(&forking, 1, __ATOMIC_SEQ_CST);
        gpui_gate_after_fork(false);
    }
    return unused;
}

TEST(a_stream_of_forks_gives_way_to_a_job) {
    pthread_t forkers[FORKERS];
    for (int i = 0; i < FORKERS; i++) {
        assert_int_equal(pthread_create(&forkers[i], NULL, keep_forking, NULL), 0);
    }
    int undisturbed = 0;
    for (int i = 0; i < JOBS; i++) {
        while (!__atomic_load_n(&forking, __ATOMIC_SEQ_CST)) {
            usleep(FORK_US / 10);
        }
        gpui_announce_job();
        gpui_await_forks();
        undisturbed += !__atomic_load_n(&forking, __ATOMIC_SEQ_CST);
        gpui_end_job();
    }
    __atomic_store_n(&stop, true, __ATOMIC_RELAXED);
    for (int i = 0; i < FORKERS; i++) {
        pthread_join(forkers[i], NULL);
    }
    // On a busy machine, one side may run out of patience.
    assert_in_range(undisturbed, JOBS / 2, JOBS);
}
