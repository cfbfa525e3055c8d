// Estimates what untraced processes took of a GPU, from the marks that their turns leave in the
// job's own times.
#ifndef GPUI_ANALYSIS_LEDGER_CONTENTION_GPU_UNTRACED_H
#define GPUI_ANALYSIS_LEDGER_CONTENTION_GPU_UNTRACED_H

#include "common/system/clock.h"
#include "tools/analysis/ledger/contention/gpu.h"

// The driver gives a process turns of a little over 2 ms. A longer kernel cannot escape a busy
// rival, so even its fastest run may have been interrupted.
#define GPUI_LONGEST_TURN_NS (2500.0 * GPUI_US)

// For the part of a segment that traced rivals leave; `traced_ns` is what they took of it.
// Returns the loss.
double gpui_lose_to_untraced(struct gpui_gpu_contention *contention,
                             const struct gpui_gpu_clients *clients,
                             const struct gpui_segment *segment, double traced_ns,
                             double traced_overlap_ns);

// Adds the loss to the contention's, unless nothing shows that an untraced client took turns.
void gpui_settle_with_untraced(struct gpui_gpu_contention *contention);

// The share of the job's working time that CUPTI saw it switched out; negative if it did not tell.
double gpui_away_share(const struct gpui_turns_signal *turns);

#endif
