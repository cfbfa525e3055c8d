// What the causes about a shared GPU have in common: the time lost, and another GPU to advise.
#ifndef GPUI_ANALYSIS_CAUSES_GPU_LOSS_H
#define GPUI_ANALYSIS_CAUSES_GPU_LOSS_H

#include "tools/analysis/baseline/excess.h"
#include "tools/analysis/causes/findings.h"

// For a step. The time is claimed.
double gpui_take_gpu_loss(struct gpui_excess *excess);

// Starts the evidence: "It shares GPU 0 (GPU-1a2b) with pid 12", and then `rest`.
void gpui_name_shared_gpu(const struct gpui_ledger *ledger, uint64_t device,
                          struct gpui_finding *finding, const char *rest);

// For a finding with no culprit: lists the untraced processes that had a context, if there were
// any.
bool gpui_list_candidates(const struct gpui_ledger *ledger, enum gpui_resource resource,
                          struct gpui_finding *finding);

// What a traced neighbour did on that GPU, from the job's first steady step to its last.
struct gpui_holding gpui_steady_holding(const struct gpui_ledger *ledger,
                                        struct gpui_process *neighbour, const char *uuid);

// For a GPU that the job gave no work: whether anything shows that another process had it.
bool gpui_gpu_is_used(const struct gpui_ledger *ledger, const char *uuid);

// Advises an unused GPU that the job could see, and returns whether there was one. Its scheduler
// may withhold the others.
bool gpui_advise_spare_gpu(const struct gpui_ledger *ledger, char **advice);

#endif
