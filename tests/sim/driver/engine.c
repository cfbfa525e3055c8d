/* The compute engines, on which the processes that map SIM_GPU_FILE take turns. */
#include "driver.h"

#include <pthread.h>
#include <stdatomic.h>

enum {
    SWITCH_NS = 137000,
    TICKETS = 64
};

/* An engine is one word, busy_until_ns * TICKETS + its last user's ticket, so that there is no lock
 * for a killed process to leave held. An empty file is a valid start. */
struct engines {
    _Atomic uint64_t next_ticket, state[SIM_MAX_GPUS];
};

static struct engines private_engines, *engines = &private_engines;
static uint64_t ticket, turn_start_ns[SIM_MAX_GPUS], turn_end_ns[SIM_MAX_GPUS];
static bool has_ticket;

static void forget_ticket(void) {
    has_ticket = false;
}

bool sim_open_engines(void) {
    const char *path = getenv("SIM_GPU_FILE");
    if (!path || !*path) {
        return true;
    }
    void *map = sim_map_shared(path, sizeof *engines);
    if (!map) {
        return false;
    }
    engines = map;
    return pthread_atfork(NULL, NULL, forget_ticket) == 0;
}

/* Puts off the kernel's start. Within one turn, a process's streams run side by side. */
void sim_take_turn(int physical, struct sim_work *kernel) {
    if (!has_ticket) {
        ticket = engines->next_ticket++ % TICKETS;
        has_ticket = true;
    }
    uint64_t seen = engines->state[physical], wanted, start_ns;
    do {
        if (seen % TICKETS != ticket) {
            turn_start_ns[physical] = seen / TICKETS + SWITCH_NS;
        }
        start_ns = sim_later(kernel->start_ns, turn_start_ns[physical]);
        wanted = sim_later(seen / TICKETS, start_ns + kernel->duration_ns) * TICKETS + ticket;
    } while (!atomic_compare_exchange_weak(&engines->state[physical], &seen, wanted));
    kernel->start_ns = start_ns;
    kernel->left_ns = seen % TICKETS != ticket ? turn_end_ns[physical] : 0;
    turn_end_ns[physical] = wanted / TICKETS;
}
