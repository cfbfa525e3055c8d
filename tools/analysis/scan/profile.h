// One pass over a whole trace: the profiler's tables, and what later passes need to know first.
#ifndef GPUI_ANALYSIS_SCAN_PROFILE_H
#define GPUI_ANALYSIS_SCAN_PROFILE_H

#include "tools/analysis/scan/allocations.h"
#include "tools/analysis/scan/call_log.h"
#include "tools/analysis/scan/fastest.h"
#include "tools/analysis/scan/placement.h"
#include "tools/analysis/scan/stack_log.h"
#include "tools/analysis/scan/table.h"
#include "tools/analysis/scan/transfers/transfers.h"
#include "tools/analysis/scan/turns.h"
#include "tools/trace/process.h"

// The key of the row that graphs timed whole have among the kernels.
#define GPUI_GRAPH_KEY UINT64_MAX

// The sampler takes up to this long to find the lock that a thread polls for.
#define GPUI_LONGEST_POLL_SEARCH_NS (1 * GPUI_SECOND)

// A prefetch thread submits a few copies a step, and a backward pass a good part of the kernels.
#define GPUI_MIN_SUBMITTER_SHARE 0.1

struct gpui_thread {
    uint64_t tid;
    uint64_t name;
    uint64_t affinity;
    uint64_t calls;
    uint64_t submissions;
    uint64_t waits;
    uint64_t on_core_ns;
    uint64_t runnable_ns;
    uint64_t units; // of work, as the call log counts them
    uint64_t first_call_ns;
    uint64_t holding_ns; // about how long it held the driver or the link, from the first submission
    uint64_t calls_until_ns;
    uint64_t sampled_until_ns;
    // From the first submission on, the samples that ended in a wait for:
    uint64_t listening_ns; // a request
    uint64_t sleeping_ns;  // the clock
    uint64_t held_up_ns;   // storage, the network or a lock, at any time
    uint64_t in_driver_ns; // a driver, at any time
    bool is_stopped;       // in its last sample, by a signal or a debugger
    // Its first sample between two tries for a lock. Those just before were not yet known as such.
    uint64_t first_polled_ns;
    uint64_t first_polled_stack;
    uint64_t refuted_ns;        // until then, it polled for something else
    uint64_t holder_refuted_ns; // until then, the wrong process was suspected of that lock
};

struct gpui_launch_counts {
    uint64_t kernels; // the first three count launches that the driver accepted and ran
    uint64_t graphs;
    uint64_t host_functions;
    uint64_t captured;
    uint64_t failed;
};

// From the first submission on.
struct gpui_call_time {
    double all_ns;
    double blocked_ns; // in those that waited for the GPU
    double looks;      // of the sampler's, at a thread inside a call
    double looks_asleep;
};

// The calls from one place that failed in one way.
struct gpui_failure {
    uint64_t api;
    uint64_t stack;
    uint64_t result;
    uint64_t device;
    uint64_t count;
};

// By the part of the scan that writes them (scan.c).
struct gpui_profile {
    struct gpui_process *process;
    struct gpui_job_process *job_process; // NULL: its other ranks are not known
    bool has_gpu_times;                   // for most of the run, so that a ledger can rest on them

    GPUI_CACHE_GAP(for_call_tables);
    struct gpui_table apis;   // by api; host times
    struct gpui_table stacks; // by stack << 16 | api; calls, total and maximum only
    struct gpui_launch_counts launches;
    GPUI_MAP(struct gpui_failure) failures; // in the order of their first
    struct gpui_allocations allocations;
    uint64_t launches_by_device[GPUI_MAX_GPUS]; // those with records
    uint64_t summarised_by_device[GPUI_MAX_GPUS];
    double launched_threads; // of all kernels but NCCL's
    bool has_nccl;
    bool captured_nccl;
    bool has_uneven_exchanges; // which not all ranks leave together

    GPUI_CACHE_GAP(for_work_tables);
    struct gpui_table kernels; // by name; GPU times
    struct gpui_table copies;  // by gpui_copy_key; GPU times, or without those the calls'
    uint64_t untimed_work;

    GPUI_CACHE_GAP(for_work);
    uint64_t joined_work;
    GPUI_ARRAY(uint64_t) devices; // those that it gave work
    struct gpui_turns turns;
    struct gpui_fastest fastest;

    GPUI_CACHE_GAP(for_threads);
    GPUI_MAP(struct gpui_thread) threads; // the busiest submitter first
    struct gpui_word_index step_threads;  // by tid
    struct gpui_call_time call_time;
    struct gpui_windows_seen windows;
    struct gpui_call_log call_log;
    struct gpui_call_log window_log; // where the other has runs: the single calls of the windows
    struct gpui_stack_log stack_log;
    uint64_t handling_ns; // for which threads were awake, once seen to wait for a request
    struct gpui_placement placement;
    uint64_t first_submission_ns;
    uint64_t last_submission_ns;

    GPUI_CACHE_GAP(for_copies);
    struct gpui_transfers transfers;
};

struct gpui_profile *gpui_scan(struct gpui_process *process, struct gpui_job_process *job_process);
void gpui_profile_free(struct gpui_profile *profile);

// These four are in counted_calls.c, and the first two are parts of the scan. They add calls with
// no records to the tables, and take each to have lasted as long as those in windows.
void gpui_add_count(struct gpui_profile *profile, const struct gpui_count *count);
void gpui_estimate_totals(struct gpui_profile *profile);
// With a record or without; and of all those, the share that have one.
uint64_t gpui_count_calls(const struct gpui_profile *profile, enum gpui_kind kind);
double gpui_recorded_share(const struct gpui_profile *profile);

// From its first submission to the end of its last work.
static inline double gpui_working_ns(const struct gpui_profile *profile) {
    return (double)gpui_between(
        profile->first_submission_ns,
        gpui_max(profile->last_submission_ns, profile->process->work_end_ns));
}

// The row's kernel, demangled, as a new string.
char *gpui_kernel_title(const struct gpui_process *process, uint64_t key);

// Those that get a good part of its launches; at least 1.
uint32_t gpui_count_busy_gpus(const struct gpui_profile *profile);

// Whether the thread submits enough of the work for its waits to be the process's.
bool gpui_is_submitter(const struct gpui_profile *profile, uint64_t tid);

// Once the threads are counted.
void gpui_find_step_threads(struct gpui_profile *profile);

// Whether it launches enough of the kernels to be a part of the step, unlike one that only copies.
bool gpui_takes_steps(const struct gpui_profile *profile, uint64_t tid);

#endif
