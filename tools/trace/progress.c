#include "tools/trace/progress.h"

#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "common/system/clock.h"

// Nobody wonders about a shorter wait.
#define QUIET_NS (2 * GPUI_SECOND)
#define REDRAW_NS (200 * GPUI_MS)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    size_t under_way;
    uint64_t start_ns;
    uint64_t due_ns;
} progress;

void gpui_progress_begin(void) {
    pthread_mutex_lock(&lock);
    progress.under_way++;
    if (!progress.start_ns) {
        progress.start_ns = gpui_now_ns();
        progress.due_ns = isatty(STDERR_FILENO) ? progress.start_ns + QUIET_NS : UINT64_MAX;
    }
    pthread_mutex_unlock(&lock);
}

void gpui_progress_end(void) {
    pthread_mutex_lock(&lock);
    if (!--progress.under_way) {
        gpui_status_line("");
    }
    pthread_mutex_unlock(&lock);
}

void gpui_progress_show(const char *doing, const struct gpui_process *process, double share) {
    uint64_t now_ns = gpui_now_ns();
    pthread_mutex_lock(&lock);
    if (progress.under_way && progress.start_ns && now_ns >= progress.due_ns) {
        progress.due_ns = now_ns + REDRAW_NS;
        char *line = gpui_format("gpuinterpose: %s pid %u, %.0f%% (%.0f s so far)", doing,
                                 process->header.pid, share < 1 ? 100 * share : 100,
                                 (double)(now_ns - progress.start_ns) / GPUI_SECOND);
        gpui_status_line(line);
        free(line);
    }
    pthread_mutex_unlock(&lock);
}

void gpui_progress_reset(void) {
    pthread_mutex_lock(&lock);
    progress.start_ns = 0;
    pthread_mutex_unlock(&lock);
}
