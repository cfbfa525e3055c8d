// Measures, segment by segment, how a job's GPU work coincided with its neighbours'.
#ifndef GPUI_ANALYSIS_LEDGER_CONTENTION_GPU_H
#define GPUI_ANALYSIS_LEDGER_CONTENTION_GPU_H

#include "tools/analysis/ledger/contention/gpu_sums.h"

struct gpui_gpu_contention gpui_gpu_contention_start(const struct gpui_profile *profile,
                                                     const struct gpui_process_table *process_table,
                                                     uint64_t from_ns, struct gpui_gpu_sums *sums,
                                                     struct gpui_uses *uses);

// Segments come in order. One that may be queued becomes QUEUED if a rival had the GPU. Returns
// what it lost.
double gpui_gpu_contention_add(struct gpui_gpu_contention *contention,
                               const gpui_untraced_clients *untraced, struct gpui_segment *segment);

void gpui_gpu_contention_add_window(struct gpui_gpu_contention *contention,
                                    const gpui_untraced_clients *untraced, double window_ns);

// Of the waiting that other GPUs' work hid, the most that can have cost time.
double gpui_costly_hidden_ns(const struct gpui_gpu_sums *sums);

void gpui_gpu_contention_finish(struct gpui_gpu_contention *contention);

#endif
