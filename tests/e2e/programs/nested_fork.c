// Forks from a signal handler that interrupts a fork. It has no driver, whose fork handlers could
// not bear that.
#include <signal.h>
#include <sys/wait.h>

#include "tests/e2e/programs/program.h"

enum {
    FORKS = 100
};

static void fork_briefly(int unused) {
    (void)unused;
    if (fork() == 0) {
        _exit(0);
    }
}

int main(void) {
    CHECK(sigaction(SIGALRM, &(struct sigaction){.sa_handler = fork_briefly}, NULL));
    uint64_t slowest_ns = 0;
    for (unsigned i = 1; i <= FORKS; i++) {
        uint64_t start_ns = sim_now_ns();
        ualarm(2 * i, 0); // at a different point of each fork
        fork_briefly(0);
        ualarm(0, 0);
        uint64_t took_ns = sim_now_ns() - start_ns;
        slowest_ns = took_ns > slowest_ns ? took_ns : slowest_ns;
        while (wait(NULL) > 0) {
        }
    }
    FACT("slowest_ms", slowest_ns / MS);
    return 0;
}
