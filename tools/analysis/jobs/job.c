#include "tools/analysis/jobs/job.h"

const struct gpui_job_process *gpui_find_rank(const struct gpui_job *job, uint64_t rank) {
    for (size_t i = 0; i < job->members.count; i++) {
        if ((uint64_t)job->members.items[i]->process->header.rank == rank) {
            return job->members.items[i];
        }
    }
    return NULL;
}

bool gpui_in_same_job(const struct gpui_job_process *job_process,
                      const struct gpui_process *other) {
    const struct gpui_job_process *found =
        job_process && job_process->job && other
            ? gpui_find_rank(job_process->job, (uint64_t)other->header.rank)
            : NULL;
    return found && found->process == other;
}
