// Divides the time in which the GPU had nothing from a process by the state of its threads. Calls
// have exact times, but the kernel's counters move in ticks, so this works window by window.
#ifndef GPUI_ANALYSIS_HOST_TIME_H
#define GPUI_ANALYSIS_HOST_TIME_H

#include "tools/analysis/buckets.h"
#include "tools/analysis/core_rivalry.h"
#include "tools/analysis/timeline.h"

struct gpui_thread_time {
    uint64_t tid;
    double time_ns;
};

struct gpui_host_time {
    struct gpui_thread_usage usage;
    // Of the open window:
    GPUI_ARRAY(struct gpui_thread_time) threads;
    double outside_ns;
    double in_call_ns;
    double stalled_ns; // of in_call_ns, in stretches too long for a call's own work
    double waiting_ns; // WAIT segments
    // Carried from window to window:
    double unspent_sleep_ns;
    double sleeps_seen;
    double sleeps_seen_in_call;
};

struct gpui_host_time gpui_host_time_start(struct gpui_process *process, uint64_t from_ns);

// Adds the `inside_ns` of a HOST or WAIT segment that lie in the open window.
void gpui_host_time_add(struct gpui_host_time *host, const struct gpui_segment *segment,
                        uint64_t inside_ns);

// Adds the window's HOST time to the buckets, and tells `rivalry` of the waiting for cores.
void gpui_host_time_close_window(struct gpui_host_time *host, uint64_t start_ns, uint64_t end_ns,
                                 double *bucket_ns, struct gpui_core_rivalry *rivalry);

void gpui_host_time_finish(struct gpui_host_time *host);

#endif
