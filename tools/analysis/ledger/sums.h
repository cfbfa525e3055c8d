// All that is measured of a stretch of a job's time, and adds up over several.
#ifndef GPUI_ANALYSIS_LEDGER_SUMS_H
#define GPUI_ANALYSIS_LEDGER_SUMS_H

#include "tools/analysis/ledger/buckets.h"
#include "tools/analysis/ledger/conditions.h"
#include "tools/analysis/ledger/contention/cores.h"
#include "tools/analysis/ledger/contention/driver.h"
#include "tools/analysis/ledger/contention/gpu.h"
#include "tools/analysis/ledger/contention/link.h"
#include "tools/analysis/ledger/contention/storage.h"
#include "tools/analysis/ledger/exposure.h"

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
    struct gpui_loader_sums loaders;
    struct gpui_gpu_sums gpu;
    struct gpui_link_sums link;
    struct gpui_driver_sums driver;
    struct gpui_core_sums cores;
    struct gpui_storage_sums storage;
    struct gpui_exposure exposure;
    struct gpui_condition_sums conditions;
};

#endif
