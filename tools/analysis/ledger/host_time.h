// Divides the time in which the GPU had nothing from a process by the state of its threads. Calls
// have exact times, but the kernel's counters move in ticks, so this works window by window.
#ifndef GPUI_ANALYSIS_LEDGER_HOST_TIME_H
#define GPUI_ANALYSIS_LEDGER_HOST_TIME_H

#include <sched.h>

#include "tools/analysis/ledger/loaders.h"
#include "tools/analysis/scan/timeline.h"

struct gpui_thread_time {
    uint64_t tid;
    double time_ns;
};

struct gpui_host_time {
    // Of the open window:
    GPUI_ARRAY(struct gpui_thread_time) threads;
    double outside_ns;
    double in_call_ns;
    double stalled_ns; // of in_call_ns, in stretches too long for a call's own work
    double waiting_ns; // WAIT segments, and MPI calls
    // Carried from window to window:
    double unspent_sleep_ns;
    bool seen_asleep; // outside calls
};

// What the submitting threads did in one window, and how that window's HOST time divides.
struct gpui_submitters {
    double on_core_ns;
    double runnable_ns;
    double costly_runnable_ns; // of that, what held the step up
    double waits_ns[GPUI_WAITS];
    double others_on_core_ns; // the job's other threads, on those cores
    cpu_set_t cores;          // where they waited
    const char *affinity;
    double bucket_ns[GPUI_BUCKETS];
    double slept_ns;             // outside calls, whether or not the GPU had work
    double slept_for_partner_ns; // of that, not by the clock, for a request or for data
    double request_ns;           // of the idle bucket
    double input_ns;             // of the asleep bucket
};

// Adds the `inside_ns` of a HOST or WAIT segment, or of an MPI call, that lie in the open window.
void gpui_host_time_add(struct gpui_host_time *host, const struct gpui_segment *segment,
                        uint64_t inside_ns);

// `blocked_ns` is their time in calls that waited for the GPU.
struct gpui_submitters gpui_host_time_close_window(struct gpui_host_time *host,
                                                   const struct gpui_window_samples *samples,
                                                   const struct gpui_job_threads *job_threads,
                                                   const struct gpui_loader_window *loaders,
                                                   double blocked_ns);

// Whether a thread of the job is busy enough to be the reason for a pause between its calls.
bool gpui_works_on_host(const struct gpui_job_threads *job_threads, double window_ns);

void gpui_host_time_finish(struct gpui_host_time *host);

#endif
