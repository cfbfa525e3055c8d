// Groups processes into jobs: the ranks of one job, on one host or several.
#ifndef GPUI_ANALYSIS_JOBS_JOB_H
#define GPUI_ANALYSIS_JOBS_JOB_H

#include "tools/analysis/host/host_process.h"
#include "tools/analysis/ledger/buckets.h"
#include "tools/trace/process.h"
#include "tools/trace/span_log.h"

// A process's report in brief. Its times are for a step.
struct gpui_rank_summary {
    bool known;
    double step_ns; // 0: it has none
    double bucket_ns[GPUI_BUCKETS];
    double lost_ns;                 // in all its findings but peer-wait
    double neighbours_ns;           // of that, what it would not lose alone
    const struct gpui_cause *cause; // of the largest of those; NULL: none
    double cause_ns;
    size_t culprits;                        // of that one; 0 if the first is itself
    struct gpui_host_process culprit;       // a copy of the first, which outlasts its table
    const struct gpui_job_process *awaited; // the rank that it waited for most
    double delay_ns; // what the other ranks wait for it, in the mean; once all their summaries are
                     // known
};

// Any traced job, in a job or not.
struct gpui_job_process {
    struct gpui_process *process;
    const struct gpui_run *jobs;
    struct gpui_job *job;          // NULL: it works alone, or no other rank was traced
    size_t place;                  // in the job
    size_t host;                   // as the job numbers its hosts
    const struct gpui_device *gpu; // in a job, the one that it launches on; may be NULL
    // In MPI calls, and in NCCL's kernels: from the start of each exchange, with the place of the
    // rank that it waited for.
    struct gpui_span_log waits[2];
    struct gpui_rank_summary rank_summary;
    struct gpui_report *prepared; // its own report, made ahead (report.h); may be NULL
};

typedef GPUI_ARRAY(struct gpui_job_process *) gpui_job_processes;

struct gpui_job {
    gpui_job_processes members; // by rank
    size_t hosts;
};

struct gpui_run {
    const gpui_processes *run;
    const char *step_name; // may be NULL
    GPUI_ARRAY(struct gpui_job_process)
    job_processes; // in the order of the run, less `record --host`
    GPUI_ARRAY(struct gpui_job *) jobs;
};

// Also finds out who waited for whom.
struct gpui_run *gpui_group_into_jobs(const gpui_processes *run, const char *step_name);
void gpui_run_free(struct gpui_run *jobs);

// NULL if that rank was not traced.
const struct gpui_job_process *gpui_find_rank(const struct gpui_job *job, uint64_t rank);

bool gpui_in_same_job(const struct gpui_job_process *job_process, const struct gpui_process *other);

static inline bool gpui_gave_work(const struct gpui_process *process) {
    return gpui_process_count(process, 1 << GPUI_CALL_LAUNCH | 1 << GPUI_CALL_COPY) != 0;
}

// 1 for a process that no launcher started.
static inline uint32_t gpui_world_size(const struct gpui_process *process) {
    return process->header.world_size ? process->header.world_size : 1;
}

#endif
