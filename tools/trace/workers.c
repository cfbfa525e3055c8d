#include "tools/trace/workers.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "tools/trace/support.h"

struct work {
    void (*task)(void *context, size_t number);
    void *context;
    size_t count;
    atomic_size_t next;
};

static void *take_tasks(void *argument) {
    struct work *work = argument;
    for (size_t number; (number = atomic_fetch_add(&work->next, 1)) < work->count;) {
        work->task(work->context, number);
    }
    return NULL;
}

// The call fails only on a machine with more cores than the set holds.
static size_t count_cores(void) {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) ? GPUI_MAX_WORKERS
                                                      : (size_t)CPU_COUNT(&cores);
}

// Where no thread can be had, the caller does it all.
void gpui_in_parallel(size_t count, void (*task)(void *context, size_t number), void *context) {
    struct work work = {task, context, count, 0};
    pthread_t helpers[GPUI_MAX_WORKERS];
    size_t workers = gpui_min(gpui_min(count, count_cores()), GPUI_MAX_WORKERS);
    size_t started = 0;
    while (started + 1 < workers &&
           pthread_create(&helpers[started], NULL, take_tasks, &work) == 0) {
        started++;
    }
    take_tasks(&work);
    while (started) {
        pthread_join(helpers[--started], NULL);
    }
}
