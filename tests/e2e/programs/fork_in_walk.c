// Forks just when another thread holds the loader's lock to take a stack. To meet that moment, it
// defines dl_iterate_phdr, which holds the lock, and lingers there.
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/wait.h>

#include "tests/e2e/programs/program.h"

enum {
    LINGER_MS = 50,
    CHILD_LIMIT_SECONDS = 20,
};

typedef int visitor(struct dl_phdr_info *library, size_t size, void *data);

static __typeof__(dl_iterate_phdr) *iterate;
static _Thread_local bool should_linger;
static sem_t may_fork;
static bool should_raise;
static int handler_status = -1;

static int stop(struct dl_phdr_info *library, size_t size, void *unused) {
    (void)library, (void)size, (void)unused;
    return 1;
}

static int linger(struct dl_phdr_info *library, size_t size, void *unused) {
    if (should_raise) {
        return raise(SIGALRM) == 0;
    }
    sem_post(&may_fork);
    sim_sleep_until(sim_now_ns() + LINGER_MS * MS);
    return stop(library, size, unused);
}

// The sanitizer calls this before it is ready, and does without an answer.
__attribute__((no_sanitize("address", "undefined"))) int dl_iterate_phdr(visitor *callback,
                                                                         void *data) {
    if (!iterate) {
        return 0;
    }
    if (should_linger) {
        should_linger = false;
        iterate(linger, NULL);
    }
    return iterate(callback, data);
}

static void *take_a_stack(void *unused) {
    should_linger = true;
    REQUIRE(cuMemFree_v2(1) != CUDA_SUCCESS); // every failed call gets one
    REQUIRE(!should_linger);
    return unused;
}

// The child takes the lock, and loads the library if one is named.
static void fork_in_walk(const char *library) {
    iterate = AS(dl_iterate_phdr, dlsym(RTLD_NEXT, "dl_iterate_phdr"));
    REQUIRE(iterate != NULL);
    open_gpu(0);
    sem_init(&may_fork, 0, 0);
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, take_a_stack, NULL));
    sem_wait(&may_fork);
    uint64_t start_ns = sim_now_ns();
    pid_t child = fork();
    uint64_t fork_ns = sim_now_ns() - start_ns;
    if (child == 0) {
        alarm(CHILD_LIMIT_SECONDS);
        iterate(stop, NULL);
        _exit(*library && !dlopen(library, RTLD_NOW));
    }
    int status = 0;
    REQUIRE(child > 0 && waitpid(child, &status, 0) == child);
    CHECK(pthread_join(thread, NULL));
    FACT("child_status", status);
    FACT("fork_ms", fork_ns / MS);
}

// The child takes the loader's lock, and so hangs if the handler has interrupted its holder.
static void fork_in_handler(int number) {
    pid_t child = fork();
    if (child == 0) {
        struct sigaction action = {.sa_handler = SIG_DFL};
        sigaction(number, &action, NULL);
        alarm(CHILD_LIMIT_SECONDS);
        iterate(stop, NULL);
        _exit(0);
    }
    waitpid(child, &handler_status, 0);
}

// As if a timer went off in the middle of the walk.
static void signal_in_walk(const char *unused) {
    (void)unused;
    iterate = AS(dl_iterate_phdr, dlsym(RTLD_NEXT, "dl_iterate_phdr"));
    open_gpu(0);
    struct sigaction action = {.sa_handler = fork_in_handler, .sa_flags = SA_NODEFER};
    CHECK(sigaction(SIGALRM, &action, NULL));
    should_raise = true;
    take_a_stack(NULL);
    FACT("child_status", handler_status);
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {
        {"fork", fork_in_walk}, {"signal", signal_in_walk}, {0}};
    return run_scenario(scenarios, argc, argv);
}
