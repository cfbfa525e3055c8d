// A made-up host, and the samples that the library would write of it.
#ifndef GPUI_UNIT_HOST_H
#define GPUI_UNIT_HOST_H

#include "tests/unit/support/trace_builder.h"

#define JOBS_DISK "sda"
#define OTHER_DISK "sdb"
#define MB UINT64_C(1000000)
#define CARD_BYTES (80000 * MB)

enum {
    HOST_CORES = 8,
    HOST_GPUS = 2,
    HOST_RESIDENTS = 16,
    HOST_LANE = TRACE_LANES - 2,
    SHELL = 50, // the parent of every process that names no other
    TOP_MHZ = 2000,
    CONTAINERS_START_TICKS = 1000, // all at once, so that only their namespaces tell them apart
};

// A process. Its rates hold while it is busy.
struct resident {
    uint32_t pid;
    uint32_t parent_pid;
    bool in_container; // one of its own, where it is pid 1
    bool is_sampler;   // its load is in the host's `own_loads`
    const char *command;
    const char *user; // NULL: the job's
    const char *job;
    uint64_t flags;
    uint64_t from_ns;  // its life, from the run's start
    uint64_t until_ns; // 0: for good
    uint64_t phase_ns; // it is busy and rests for this long in turn; 0: it never rests
    uint64_t core;
    unsigned more_threads; // on the next cores
    double load;           // of each thread
    double system_load;
    uint64_t resident_bytes;
    const char *disk;
    uint64_t bytes_per_second;
    bool has_context;
    uint8_t gpu;
    uint64_t gpu_percent;
    uint64_t gpu_until_ns; // from the run's start; 0: for as long as it is busy
    uint64_t gpu_bytes;
    bool is_unlisted; // by NVML, as a newer driver hides another container's
};

struct card {
    uint64_t clock_mhz; // 0: the top
    uint64_t clock_reasons;
    uint64_t celsius;
    uint64_t busy_percent;
    uint64_t hot_at_ns; // from the run's start: the one sample that gives heat too; 0: none
};

// Counters are for one second.
struct host {
    struct resident residents[HOST_RESIDENTS]; // up to the first without a pid
    uint64_t from_ns;                          // from the run's start: where its samples begin
    uint32_t launcher_pid;                     // the job's parent; 0: the shell
    double own_loads[HOST_CORES];
    uint64_t own_gpu_percent;
    uint64_t own_gpu_bytes;
    uint64_t own_bytes_per_second; // on JOBS_DISK
    uint64_t reclaimed_bytes;
    uint64_t probe_ns;
    bool lacks_nvml;
    struct card cards[HOST_GPUS];
    const char *granted_cores; // NULL: all
    const char *siblings;
    struct gpui_group_signal group; // without its texts
};

static inline uint64_t container_of(uint32_t pid) {
    return UINT64_C(4026532000) + pid;
}

void host_add(struct host *host, struct resident resident);

// `gpu` tells the UUID.
void host_name_device(struct trace *trace, uint8_t ordinal, uint8_t gpu, uint64_t flags);
const char *gpu_uuid(uint8_t gpu);

// Writes what the trace's process can see of the host.
void host_sample(const struct host *host, struct trace *trace, uint64_t duration_ns);

// As `record --host` would.
void host_record(const struct host *host, const char *run, uint64_t duration_ns);

#endif
