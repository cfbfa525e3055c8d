// All the processes that were on a job's host, put together from every trace that saw them.
#ifndef GPUI_ANALYSIS_HOST_CAST_H
#define GPUI_ANALYSIS_HOST_CAST_H

#include "tools/analysis/host/actor.h"
#include "tools/analysis/summary.h"

// A trace, with the meaning of the pids in it.
struct gpui_witness {
    struct gpui_process *process;
    struct gpui_actor *actor;
    struct gpui_intern by_pid; // value: the number of the latest actor with that pid
};

struct gpui_cast {
    GPUI_ARRAY(struct gpui_actor *) actors;
    GPUI_ARRAY(struct gpui_witness) witnesses; // those that see most first
    struct gpui_intern by_identity;
    struct gpui_actor *job;     // owns its untraced descendants
    struct gpui_actor *unnamed; // hidden processes, and the kernel's threads
};

struct gpui_cast gpui_gather_cast(const struct gpui_summary *summary,
                                  const gpui_processes *neighbours, struct gpui_interval span);
void gpui_cast_free(struct gpui_cast *cast);

// The process of a sample, which its pid means from here on.
struct gpui_actor *gpui_cast_meet(struct gpui_cast *cast, struct gpui_witness *witness,
                                  const struct gpui_process_sample *sample);

// NULL if the witness never described it.
struct gpui_actor *gpui_cast_find(const struct gpui_cast *cast, const struct gpui_witness *witness,
                                  uint64_t pid);

struct gpui_actor *gpui_cast_traced(const struct gpui_cast *cast,
                                    const struct gpui_process *process);

// The same for another rank of the job, once. One on another host is added, and is no witness, so
// that it can be charged with nothing of this host.
struct gpui_actor *gpui_cast_rank(struct gpui_cast *cast, struct gpui_process *process);

// Neither the job, nor a worker of another, nor the unnamed.
static inline bool gpui_is_neighbour(const struct gpui_cast *cast, const struct gpui_actor *actor) {
    return actor->owner == actor && actor != cast->job && actor != cast->unnamed;
}

// The device, as the job numbers those that it gave work, of a GPU that NVML describes; else 0.
uint64_t gpui_device_for(const struct gpui_summary *summary, const char *uuid, uint64_t address);

#endif
