// A process of the host, traced or not, as one ledger sees it.
#ifndef GPUI_ANALYSIS_HOST_HOST_PROCESS_H
#define GPUI_ANALYSIS_HOST_HOST_PROCESS_H

#include "tools/analysis/host/gpu_periods.h"

struct gpui_host_process {
    struct gpui_process *traced; // NULL: it is not
    uint32_t pid;
    uint32_t shell_pid;       // as the job's own shell or the host's knows it; 0: neither does
    uint64_t shell_namespace; // which of the two that is
    uint32_t own_pid;         // as it knows itself
    uint32_t tid;             // not 0: this stands for one thread of the job, which owns it
    const char *thread;       // that thread's name
    const char *command;
    const char *label;
    const char *user;
    const char *job; // as it was recorded: a cgroup's path, or a scheduler's name
    uint64_t pid_namespace;
    uint64_t start_ticks;
    uint64_t flags; // all that its samples had
    struct gpui_interval seen;
    uint64_t born_ns;
    uint64_t first_end_ns; // of its first sample
    struct gpui_process_sample last;
    double seen_on_core_ns;
    double first_on_core_ns;
    double seen_system_ns;
    struct gpui_host_process *parent;
    struct gpui_host_process *owner; // what a person would stop or move: itself, or an ancestor
    struct gpui_host_process *loop;  // that starts such users of the driver in turn; may be NULL
    const char *starts; // the user of the driver that it was seen to keep starting; may be NULL
    size_t number;      // in its process table
    bool is_named;      // by a sample
    bool above_job;     // an ancestor of the job that the ledger is of
    bool only_waits;    // for children that are jobs of their own, and inherits their counts
    bool under_mps;
    // In all of the job's run:
    double on_core_ns;
    double active_ns;  // in which it had GPUI_MIN_WORKING_CORE_SHARE
    double gpu_use_ns; // on the job's GPUs, by NVML's sparse samples; with its workers'
    struct gpui_gpu_periods gpu_periods; // of an owner
};

typedef GPUI_ARRAY(struct gpui_host_process *) gpui_host_processes;

// `unnamed` gets the kernel's threads.
void gpui_find_owners(const gpui_host_processes *all, struct gpui_host_process *job,
                      struct gpui_host_process *unnamed);

// After that. These two are in loops.c; the second gives the outermost, or else the process.
void gpui_find_loops(const gpui_host_processes *all);
struct gpui_host_process *gpui_loop_of(struct gpui_host_process *process);

// Whether it has the driver open. Another user's open files cannot be seen, but monitors are known.
bool gpui_uses_driver(const struct gpui_host_process *process);

// `programs` has a space before and after each name.
bool gpui_runs_one_of(const struct gpui_host_process *process, const char *programs);

// Whether it launches or spins while its work runs, so that its time on a core tells when that is.
static inline bool gpui_spins_for_gpu(const struct gpui_host_process *process) {
    const double least_share = 0.3;
    return process->gpu_periods.on_core_ns > least_share * process->gpu_use_ns;
}

// Its pid on the host where that is known. Many containers have a pid 1.
static inline uint32_t gpui_outermost_pid(const struct gpui_host_process *process) {
    bool is_known = process->shell_pid && process->shell_namespace == GPUI_ROOT_PID_NAMESPACE;
    return is_known ? process->shell_pid : process->pid;
}

static inline bool gpui_is_shell(const struct gpui_host_process *process) {
    return gpui_runs_one_of(process, " sh ash bash csh dash fish ksh tcsh zsh ");
}

#endif
