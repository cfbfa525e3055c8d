// Estimates what untraced processes took of a GPU, from the marks that their turns leave in the
// job's own times.
#ifndef GPUI_ANALYSIS_LEDGER_CONTENTION_GPU_UNTRACED_H
#define GPUI_ANALYSIS_LEDGER_CONTENTION_GPU_UNTRACED_H

#include "tools/analysis/ledger/contention/gpu_sums.h"

// For the part of a segment that traced rivals leave; `traced_ns` is what they took of it.
// Returns the loss.
double gpui_lose_to_untraced(struct gpui_gpu_contention *contention,
                             const struct gpui_gpu_clients *clients,
                             const struct gpui_segment *segment, double traced_ns,
                             double traced_overlap_ns);

// For rows of `time_ns` in all: adds that loss to the rest and charges it, unless nothing shows
// that an untraced process took turns. Returns what it left out.
double gpui_settle_with_untraced(struct gpui_gpu_sums *sums, struct gpui_uses *uses,
                                 const struct gpui_process_table *process_table, bool side_by_side,
                                 double time_ns);

#endif
