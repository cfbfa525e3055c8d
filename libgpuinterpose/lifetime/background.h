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
    uint64_t fork_wait_ns;      // how long a fork waits for the job to end
    bool private_descriptors;   // its files never take a number that the program could notice
    bool running;
    unsigned stopping; // after the last job
    bool dismissed;    // with no last job
    bool overdue;      // a fork has waited in vain for the job under way
    struct gpui_placement placement;
    pthread_t thread;
    sem_t wake;
    sem_t done;
    sem_t at_rest; // taken by the thread while it starts or works, and by a fork
};

void gpui_background_start(struct gpui_background *background);

// In a job: all the cores that the process could bind itself to.
const cpu_set_t *gpui_background_granted_cores(void);

// Has the job done now, for the last time if `last`. Waits a bounded time for that, so a stuck
// driver cannot keep the program from ending. Safe in a signal handler.
void gpui_background_drain(struct gpui_background *background, bool last);

// A child inherits the locks that the thread holds: NVML's, the loader's, and those of an allocator
// with no fork handlers. So a fork waits for the job under way, and puts off the next. Says whether
// that worked; the parent must then resume it.
bool gpui_background_pause(struct gpui_background *background);
void gpui_background_resume(struct gpui_background *background);

// Ends the thread and waits for that, in a process that goes on.
void gpui_background_stop(struct gpui_background *background);

#endif
