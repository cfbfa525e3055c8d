// Advises other GPUs: only those that the job may have, and that nobody else uses.
#ifndef GPUI_OUTPUT_ADVICE_GPUS_H
#define GPUI_OUTPUT_ADVICE_GPUS_H

#include "tools/analysis/causes/no_peer_access.h"

struct gpui_gpu_view gpui_gpu_by_uuid(const struct gpui_ledger *ledger, const char *uuid);

static inline double gpui_busy_share(struct gpui_gpu_view gpu) {
    return gpu.sums ? gpui_ratio(gpu.sums->busy_ns, gpu.sums->sampled_ns) : 0;
}

// For how long a neighbour worked on that GPU, in the ledger's time.
double gpui_gpu_use_ns(const struct gpui_ledger *ledger, const struct gpui_host_process *neighbour,
                       const char *uuid);

// Advises an unused GPU that the job could see, and returns whether there was one. Its scheduler
// may withhold the others.
bool gpui_advise_spare_gpu(const struct gpui_ledger *ledger, char **advice);

// For two GPUs that cannot reach each other.
void gpui_advise_other_pair(const struct gpui_ledger *ledger, const struct gpui_gpu_ends *present,
                            char **advice);

#endif
