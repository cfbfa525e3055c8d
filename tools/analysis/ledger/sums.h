// All that is measured of a stretch of a job's time, and adds up over several.
#ifndef GPUI_ANALYSIS_LEDGER_SUMS_H
#define GPUI_ANALYSIS_LEDGER_SUMS_H

#include <math.h>

#include "tools/analysis/ledger/buckets.h"
#include "tools/analysis/ledger/conditions.h"
#include "tools/analysis/scan/profile.h"

// Storage traffic and faults.
struct gpui_traffic {
    double asked_bytes;
    double read_bytes;
    double written_bytes;
    double major_faults;
};

struct gpui_loader_sums {
    double state_ns[GPUI_BUCKETS];  // whether or not the job waited for them
    double costly_ns[GPUI_BUCKETS]; // of that, the most that the job can have waited for
    double all_runnable_ns;
    double all_throttled_ns;
};

struct gpui_gpu_loss {
    double queued_ns;    // its work was ready while a rival had the GPU
    double hidden_ns;    // the same, while another of its GPUs was at work
    double stretched_ns; // what its kernels lost, as estimated from this run alone
    double bound_ns;     // the most that they can have lost
    double waited_ns;    // with no GPU times: it waited while a rival had work
    double delays;
    double interruptions;
};

enum {
    GPUI_COUNTED_DEVICES = 16 // any more share these slots
};

struct gpui_gpu_sums {
    struct gpui_gpu_loss loss;
    struct gpui_gpu_loss to_untraced; // joins `loss` if summed rows have a sign of their turns
    double long_interruptions_ns;     // of that, in kernels that have also run at once
    double wait_lost_ns;              // what others' turns are estimated to have made of waited_ns
    double shared_out_ns; // of stretched_ns, what rests on a fair share and on no faster run
    double inferred_ns;   // of wait_lost_ns, from outside: what holds only if the job syncs often
    double kernel_ns;
    double device_kernel_ns[GPUI_COUNTED_DEVICES]; // whether or not another GPU was at work too
    double floor_ns;                               // its short kernels, each at its fastest
    double untraced_working_ns;                    // in which an untraced process was at work there
    double shared_ns;                              // in which any other was
    double held_ns;                                // these two: by CUPTI's context switches
    double away_ns;
};

// Of the waiting that other GPUs' work hid, the most that can have cost time.
double gpui_costly_hidden_ns(const struct gpui_gpu_sums *sums);

// What copies lost against their fastest runs, or by waiting to start.
struct gpui_link_loss {
    double traced_ns;    // while a traced process copied on the same GPU
    double other_gpu_ns; // or on another, which may hang off the same switch
    double untraced_ns;  // while an untraced one had a context
};

// With no GPU times: the waits that had large copies in their backlog.
struct gpui_link_waits {
    double bytes;
    double all_ns;
    double copies_only_ns;
    double overlapped_ns; // with a traced process's, the same way on the same GPU
    double lost_ns;       // the others' fair share of that
    double untraced_ns;   // of the rest, mostly for copies: while an untraced one had a context
    double slower_ns;     // of that, beyond the same work at its fastest
};

struct gpui_link_sums {
    double bytes[GPUI_DIRECTIONS];
    double time_ns[GPUI_DIRECTIONS];
    double overlapped_ns; // with traced copies on the same GPU
    double other_gpu_overlapped_ns;
    double beside_untraced_ns;
    double beyond_share_ns; // beyond their fastest, and more than a fair share explains
    struct gpui_link_loss stretched;
    struct gpui_link_loss queued;
    struct gpui_link_waits waits;
};

// Whether its copies show the marks of an untraced process's.
bool gpui_met_untraced_copies(const struct gpui_link_sums *link);

// Of its waits' `slower_ns`, what is plainly more than copies vary by.
double gpui_lost_to_untraced_copier_ns(const struct gpui_link_waits *waits);

struct gpui_driver_sums {
    double calls;
    double bytes;
    double time_ns;
    double fastest_ns;    // the same calls, each at its fastest
    double overlapped_ns; // beyond that, while a traced process was in such a call
    double suspected_ns;  // the rest, while an untraced user of the driver was busy in the kernel
    double suspects_ns;   // the time in which there was one
    double beside_ns;     // these three: of the calls that ended then
    double beside_fastest_ns;
    double beside_least_ns; // at the fastest of any size
    double prompt_ns;       // these two: of the calls that plainly waited for nobody
    double prompt_fastest_ns;
};

// What its calls plainly lost beside untraced users of the driver.
double gpui_lost_to_suspects_ns(const struct gpui_driver_sums *driver, double time_ns);

// Of the GPU on which it was shortest of memory.
struct gpui_gpu_memory_sums {
    double known_ns; // for which the next three are known
    double all_byte_ns;
    double own_byte_ns;
    double others_byte_ns;
    double chosen_ns; // after it had asked how much was free, or had been refused
    double refusals;  // that others' memory made
    double own_refusals;
    // What held the step up:
    double retry_ns;    // calls that those refusals forced on it
    double pause_ns;    // between those
    double upload_ns;   // of what it had no room to keep
    double staging_ns;  // the same, inside calls
    double evicted_ns;  // faults on managed pages that it had had
    double doubtful_ns; // like uploads, of a job that never looked for room
    double fallback_ns; // it worked without memory that it kept asking for
    double overfull_ns; // its managed memory did not fit
};

static inline double gpui_lost_to_memory_ns(const struct gpui_gpu_memory_sums *sums) {
    return sums->retry_ns + sums->pause_ns + sums->upload_ns + sums->staging_ns + sums->evicted_ns;
}

// All the submitting threads' waiting, whether or not it held the step up.
struct gpui_core_sums {
    double runnable_ns;
    double throttled_ns; // apart from that
    double on_core_ns;
    double busy_threads_ns; // the time of all the job's threads on a core or waiting for one
};

struct gpui_storage_sums {
    struct gpui_traffic traffic; // the job's own
    double blocked_ns;
    double disk_bytes; // of its disk, or of all where that is not known
    // Rates of traffic, weighted by the job's time blocked:
    double own_rate;
    double disk_rate;
    double others_share; // of the disk's traffic; set once rows are summed
};

// What its steps lost to its other threads.
struct gpui_side_thread_sums {
    double link_ns;
    double driver_ns;
};

struct gpui_lock_sums {
    double looks;         // that found it waiting while the GPU had nothing
    double hidden_ns;     // its waits while the GPU worked
    double spinning_ns;   // of the bucket: on a core, inside the kernel
    double via_loader_ns; // of the bucket: it waited for a thread or worker that waited
};

struct gpui_migrated {
    double time_ns;
    double faults;
    double bytes;
};

// Transfers that a program may not know of. Of copies, only the parts that no kernel hid.
struct gpui_exposure {
    struct gpui_flow pageable[GPUI_DIRECTIONS];
    double peer_flow_ns[GPUI_MAX_PEER_FLOWS];
    struct gpui_migrated migrated[GPUI_MIGRATION_TYPES];
};

// Time in which the GPU had nothing because Python's collector ran.
struct gpui_collecting {
    double own_ns;    // in the submitting thread
    double others_ns; // in another, while that one slept
};

struct gpui_collection_sums {
    struct gpui_collecting all;
    struct gpui_collecting heavy; // of that, in stretches with more than a healthy job has
    double variance;              // of all, from sampling
    double perhaps_hidden_ns;     // with no GPU times: of all, what may have come after launches
    double stalls;                // the gaps with a collection that were long enough to be timed
    double stall_ns;
};

// Only doubles, which rows add up one by one.
struct gpui_sums {
    double time_ns;
    double steady_ns; // of that, in steady steps
    double steps;     // those
    double sync_ns;   // of that, in calls that waited for the GPU
    double pause_ns;  // of that, between a server's requests
    double launches;  // these two measure its work
    double launched_threads;
    double bucket_ns[GPUI_BUCKETS];
    double blocked_ns[GPUI_BUCKETS]; // on storage and the network, whether or not the GPU had work
    double request_ns;               // of the idle time
    double input_ns;                 // of the time asleep: on its standard input
    double nccl_ns;                  // of the two buckets of ranks
    double saved_ns;                 // by the replay
    double tracing_ns;               // what windows cost, which time_ns and the buckets lack
    struct gpui_loader_sums loaders;
    struct gpui_gpu_sums gpu;
    struct gpui_link_sums link;
    struct gpui_driver_sums driver;
    struct gpui_gpu_memory_sums gpu_memory;
    struct gpui_core_sums cores;
    struct gpui_storage_sums storage;
    struct gpui_lock_sums locks;
    struct gpui_side_thread_sums side_threads;
    struct gpui_exposure exposure;
    struct gpui_collection_sums collection;
    struct gpui_condition_sums conditions;
};

static inline double gpui_both_ways(const double *by_direction) {
    return by_direction[GPUI_UPLOAD] + by_direction[GPUI_DOWNLOAD];
}

// These two are for structs of only doubles.
static inline void gpui_add_scaled_fields(void *restrict sum, const void *restrict fields,
                                          size_t size, double scale) {
#pragma GCC unroll 8
    for (size_t field = 0; field < size / sizeof(double); field++) {
        ((double *)sum)[field] += scale * ((const double *)fields)[field];
    }
}

static inline void gpui_add_fields(void *restrict sum, const void *restrict fields, size_t size) {
    gpui_add_scaled_fields(sum, fields, size, 1);
}

// Returns what it took.
static inline double gpui_take(double *left_ns, double most_ns) {
    double taken_ns = fmax(0, fmin(*left_ns, most_ns));
    *left_ns -= taken_ns;
    return taken_ns;
}

#endif
