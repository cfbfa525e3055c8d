// A thread that does one job at intervals, and once more when the process ends.
#ifndef GPUI_SUPPORT_BACKGROUND_H
#define GPUI_SUPPORT_BACKGROUND_H

#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdint.h>

#include "libgpuinterpose/support/affinity.h"

struct gpui_background {
    const char *name;
    void (*work)(bool last);
    uint64_t interval_ns;
    uint64_t (*pause_ns)(void); // may be NULL; a longer interval, when the job has nothing due

    bool running;
    bool draining;
    unsigned stopping; // after the last job
    bool dismissed;    // with no last job
    struct gpui_placement placement;
    pthread_t thread;
    clockid_t cpu_clock;
    sem_t wake;
    sem_t done;
};

// The thread keeps off the cores to which that process is bound. False if it cannot be had.
bool gpui_background_start(struct gpui_background *background, int program_pid);

// In a job: all the cores that the process could bind itself to.
const cpu_set_t *gpui_background_granted_cores(void);

// Has the job done now, for the last time if `last`. Stops waiting once the thread has not run for
// `patience_ns`, and in any case after four times that. Safe in a signal handler.
void gpui_background_drain(struct gpui_background *background, bool last, uint64_t patience_ns);

// Has the job done soon, and does not wait for that. False if there is no thread.
bool gpui_background_wake(struct gpui_background *background);

// Ends the thread and waits for that, in a process that goes on.
void gpui_background_stop(struct gpui_background *background);

// Whether a drain or a stop waits for the job that is under way.
bool gpui_background_is_awaited(const struct gpui_background *background);

#endif
