// Forks with an allocator that has no fork handlers, and that other threads are slow to leave.
#include <pthread.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "tests/e2e/programs/program.h"

enum {
    STUCK_FORKS = 40,
};

#define RUN_NS (1500 * MS)
#define JOB_PATIENCE_NS (150 * MS)
#define SLOW_FORK_NS (200 * MS)

static pthread_mutex_t allocator_lock = PTHREAD_MUTEX_INITIALIZER;
static bool trapping;
static unsigned trapped;
static unsigned visits; // by other threads

// The sanitizer's allocator cannot be replaced.
#ifndef __SANITIZE_ADDRESS__
void *libc_malloc(size_t size) __asm__("__libc_malloc");

void *malloc(size_t size) {
    bool visitor = syscall(SYS_gettid) != getpid();
    while (visitor && __atomic_load_n(&trapping, __ATOMIC_ACQUIRE)) {
        __atomic_store_n(&trapped, 1, __ATOMIC_RELEASE);
        pause_ms(1);
    }
    pthread_mutex_lock(&allocator_lock);
    if (visitor) {
        __atomic_fetch_add(&visits, 1, __ATOMIC_RELAXED);
        sim_sleep_until(sim_now_ns() + MS / 5);
    }
    void *block = libc_malloc(size);
    pthread_mutex_unlock(&allocator_lock);
    return block;
}
#endif

static bool child_could_allocate(void) {
    pid_t child = fork();
    if (child == 0) {
        _exit(pthread_mutex_trylock(&allocator_lock) != 0);
    }
    int status = 0;
    REQUIRE(waitpid(child, &status, 0) == child);
    return status == 0;
}

static void fork_often(const char *unused) {
    (void)unused;
    open_gpu(0);
    unsigned locked_out = 0;
    bool patient = true;
    for (uint64_t end_ns = sim_now_ns() + RUN_NS; sim_now_ns() < end_ns;) {
        uint64_t start_ns = sim_now_ns();
        bool could = child_could_allocate();
        // On a busy machine a wait may run out, and forks hardly wait after that.
        patient &= sim_now_ns() - start_ns < JOB_PATIENCE_NS;
        locked_out += patient && !could;
    }
    FACT("locked_out", locked_out);
    FACT("visits", __atomic_load_n(&visits, __ATOMIC_RELAXED));
}

static void fork_beside_a_stuck_thread(const char *unused) {
    (void)unused;
    open_gpu(0);
    __atomic_store_n(&trapping, true, __ATOMIC_RELEASE);
    while (!__atomic_load_n(&trapped, __ATOMIC_ACQUIRE)) {
        pause_ms(1);
    }
    unsigned slow = 0;
    for (int i = 0; i < STUCK_FORKS; i++) {
        uint64_t start_ns = sim_now_ns();
        child_could_allocate();
        slow += sim_now_ns() - start_ns > SLOW_FORK_NS;
    }
    __atomic_store_n(&trapping, false, __ATOMIC_RELEASE);
    FACT("forks", STUCK_FORKS);
    FACT("slow_forks", slow);
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {
        {"fork", fork_often},
        {"stuck", fork_beside_a_stuck_thread},
        {0},
    };
    return run_scenario(scenarios, argc, argv);
}
