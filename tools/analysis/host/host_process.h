// A process of the host, traced or not, as one ledger sees it.
#ifndef GPUI_ANALYSIS_HOST_HOST_PROCESS_H
#define GPUI_ANALYSIS_HOST_HOST_PROCESS_H

#include "tools/analysis/host/slices.h"

// What a process can be seen to take from another.
enum gpui_resource {
    GPUI_CORES,        // of the submitting threads
    GPUI_LOADER_CORES, // of the job's other threads and workers
    GPUI_GPU,
    GPUI_LINK,
    GPUI_DRIVER,
    GPUI_DISK,
    GPUI_PEERS, // the time of the ranks that wait for it
    GPUI_RESOURCES,
};

// Sums over the steady time, of an owner and all that it owns.
struct gpui_activity {
    double on_core_ns;
    double on_siblings_ns; // the other hardware threads of the job's core
    double storage_bytes;
    double resident_bytes; // the most
    double gpu_use_ns;     // on the job's GPUs, by NVML's sparse samples
    double other_gpu_use_ns;
    double active_ns;    // the time in which it was busy,
    double active_steps; // and the job's steps meanwhile
};

struct gpui_host_process {
    struct gpui_process *traced; // NULL: it is not
    uint32_t pid;
    uint32_t shell_pid;       // as the job's own shell or the host's knows it; 0: neither does
    uint64_t shell_namespace; // which of the two that is
    uint32_t own_pid;         // as it knows itself
    const char *command;
    const char *label;
    const char *user;
    char *job;
    uint64_t pid_namespace;
    uint64_t start_ticks;
    uint64_t flags; // all that its samples had
    struct gpui_interval seen;
    struct gpui_host_process *parent;
    struct gpui_host_process *owner; // what a person would stop or move: itself, or an ancestor
    size_t number;                   // in its process table
    size_t brief_children;           // those that were busy briefly, or had a descendant that was
    bool in_brief_line;
    bool brief; // seen for only a part of the run
    bool has_run;
    bool above_job; // an ancestor of the job that the ledger is of
    bool under_mps;
    struct gpui_activity activity;
    double taken_ns[GPUI_RESOURCES];
    double guessed_ns[GPUI_RESOURCES]; // of that, what the host did not tell for sure
    double weights[GPUI_RESOURCES];    // for a loss that is shared out at the end
};

static inline void gpui_charge(struct gpui_host_process *host_process, enum gpui_resource resource,
                               double taken_ns, double guessed_share) {
    host_process->taken_ns[resource] += taken_ns;
    host_process->guessed_ns[resource] += taken_ns * guessed_share;
}

// A Slurm job, pod or container where the cgroup's path names one, else the text itself.
char *gpui_job_title(const char *recorded);

#endif
