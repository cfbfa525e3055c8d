// A thread of the library's that does one job at intervals, and once more when the process ends.
#ifndef GPUI_LIFETIME_BACKGROUND_H
#define GPUI_LIFETIME_BACKGROUND_H

#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdint.h>

#include "libgpuinterpose/lifetime/apart.h"

struct gpui_background {
    const char *name;
    void (*work)(bool last);
    uint64_t interval_ns;
    uint64_t (*pause_ns)(void); // may be NULL; a longer interval, when the job has nothing due
    bool private_descriptors;   // its files never take a number that the program could notice
    bool has_own_fork_lock; // for every job but the first, since they may outlast a fork's patience
    bool running;
    unsigned stopping; // after the last job
    bool dismissed;    // with no last job
    struct gpui_placement placement;
    pthread_t thread;
    sem_t wake;
    sem_t done;
};

void gpui_background_start(struct gpui_background *background);

// In a job: all the cores that the process could bind itself to.
const cpu_set_t *gpui_background_granted_cores(void);

// Has the job done now, for the last time if `last`. Waits a bounded time for that, so a stuck
// driver cannot keep the program from ending. Safe in a signal handler.
void gpui_background_drain(struct gpui_background *background, bool last);

// Ends the thread and waits for that, in a process that goes on.
void gpui_background_stop(struct gpui_background *background);

#endif
