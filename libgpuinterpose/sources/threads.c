#include "libgpuinterpose/sources/threads.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/system/clock.h"
#include "common/system/proc.h"
#include "libgpuinterpose/recorder/file.h"
#include "libgpuinterpose/recorder/lane.h"
#include "libgpuinterpose/recorder/names.h"

// Most threads of a framework's pools sleep, so those that did are left out of most sweeps.
enum {
    SWEEPS_PER_IDLE_LOOK = 4
};

struct thread {
    uint32_t tid;
    bool idle;
    uint64_t seen_ns; // 0: it is older than the trace, and its totals are not yet known
    uint64_t on_core_ns;
    uint64_t runnable_ns;
};

static struct {
    struct thread *threads; // by rising tid
    size_t count;
    uint64_t listed_ns;
    uint64_t sweeps;
    struct gpui_writer writer;
} sampler;

static int by_tid(const void *left, const void *right) {
    uint32_t a = ((const struct thread *)left)->tid;
    uint32_t b = ((const struct thread *)right)->tid;
    return (a > b) - (a < b);
}

static void list_threads(void) {
    DIR *tasks = opendir("/proc/self/task");
    if (!tasks) {
        return;
    }
    struct thread *threads = NULL;
    size_t count = 0;
    for (const struct dirent *entry = readdir(tasks); entry; entry = readdir(tasks)) {
        struct thread found = {.tid = (uint32_t)strtoul(entry->d_name, NULL, 10),
                               .seen_ns = sampler.listed_ns};
        struct thread *grown = found.tid ? realloc(threads, (count + 1) * sizeof found) : NULL;
        if (grown) {
            const struct thread *known =
                sampler.count
                    ? bsearch(&found, sampler.threads, sampler.count, sizeof found, by_tid)
                    : NULL;
            threads = grown;
            threads[count++] = known ? *known : found;
        }
    }
    closedir(tasks);
    if (count) {
        qsort(threads, count, sizeof *threads, by_tid);
    }
    free(sampler.threads);
    sampler.threads = threads;
    sampler.count = count;
    sampler.listed_ns = gpui_now_ns();
}

// Fills in where the thread is now. False if it has gone.
static bool read_placement(const struct gpui_lane *lane, struct gpui_thread_sample *sample) {
    char text[256];
    struct gpui_proc_stat stat;
    snprintf(text, sizeof text, "/proc/self/task/%u/stat", (unsigned)sample->tid);
    if (!gpui_read_stat(text, &stat)) {
        return false;
    }
    sample->in_call = lane && __atomic_load_n(&lane->in_call_until_ns, __ATOMIC_RELAXED) >
                                  gpui_span_end(sample->span);
    sample->core = stat.core;
    sample->state = (uint8_t)stat.state;
    sample->name = gpui_name_text(stat.name);
    gpui_read_affinity((int)sample->tid, text, sizeof text);
    sample->affinity = gpui_name_text(text);
    return true;
}

static void sample_thread(struct thread *thread) {
    char path[64];
    struct thread now = {.tid = thread->tid};
    snprintf(path, sizeof path, "/proc/self/task/%u/schedstat", thread->tid);
    if (!gpui_read_schedstat(path, &now.on_core_ns, &now.runnable_ns)) {
        return;
    }
    now.seen_ns = gpui_now_ns();
    const struct gpui_lane *lane = gpui_lane_of(thread->tid);
    bool ran = now.on_core_ns != thread->on_core_ns || now.runnable_ns != thread->runnable_ns;
    bool tid_reused = now.on_core_ns < thread->on_core_ns || now.runnable_ns < thread->runnable_ns;
    now.idle = !ran && !lane && thread->seen_ns;
    union gpui_fields fields = {.thread = {
                                    .span = {thread->seen_ns, now.seen_ns - thread->seen_ns},
                                    .tid = thread->tid,
                                    .on_core_ns = now.on_core_ns - thread->on_core_ns,
                                    .runnable_ns = now.runnable_ns - thread->runnable_ns,
                                }};
    if (thread->seen_ns && !now.idle && !tid_reused && read_placement(lane, &fields.thread)) {
        if (!ran && fields.thread.state == 'R') {
            return; // the kernel counts a wait for a core only when it ends: keep the span open
        }
        gpui_write_event(&sampler.writer, GPUI_THREAD_SAMPLE, &fields);
    }
    *thread = now;
}

void gpui_threads_sample(bool last) {
    uint64_t ignored_ns = 0;
    if (sampler.sweeps == 0 &&
        !gpui_read_schedstat("/proc/thread-self/schedstat", &ignored_ns, &ignored_ns)) {
        __atomic_fetch_or(&gpui_file_header->flags, GPUI_NO_SCHEDSTAT, __ATOMIC_RELAXED);
    }
    bool look_at_all = sampler.sweeps++ % SWEEPS_PER_IDLE_LOOK == 0 || last;
    if (__atomic_load_n(&gpui_file_header->flags, __ATOMIC_RELAXED) & GPUI_NO_SCHEDSTAT) {
        return;
    }
    list_threads();
    for (size_t i = 0; i < sampler.count; i++) {
        if (look_at_all || !sampler.threads[i].idle) {
            sample_thread(&sampler.threads[i]);
        }
    }
}

void gpui_threads_forget(void) {
    memset(&sampler, 0, sizeof sampler);
}
