// Measures, segment by segment, how a process's GPU work coincided with its neighbours'.
#ifndef GPUI_ANALYSIS_GPU_RIVALRY_H
#define GPUI_ANALYSIS_GPU_RIVALRY_H

#include "tools/analysis/gpu_holder.h"
#include "tools/analysis/timeline.h"

struct gpui_gpu_rival {
    struct gpui_process *process;
    uint64_t device; // as the suffering process numbers it
    struct gpui_gpu_holder *holder;
    struct gpui_holding latest;
    double blamed_ns;
    double guessed_ns; // of that, with no GPU times on one side or the other
};

struct gpui_gpu_rivalry {
    const struct gpui_summary *summary;
    GPUI_ARRAY(struct gpui_gpu_rival) rivals;
    double queued_ns;     // its work was ready while a rival had the GPU
    double overlapped_ns; // its kernels were under way while a rival's were: a bound on the loss
    double stretched_ns;  // the loss in those, as estimated from this run alone
    double waited_ns;     // with no GPU times: it waited while a rival had work
    uint64_t delays;
    uint64_t interruptions;
};

struct gpui_gpu_rivalry gpui_gpu_rivalry_start(const struct gpui_summary *summary,
                                               const gpui_processes *neighbours, uint64_t from_ns);

// Segments come in order. One that may be queued becomes QUEUED if a rival had the GPU.
void gpui_gpu_rivalry_add(struct gpui_gpu_rivalry *rivalry, struct gpui_segment *segment);

// Closes the rivals' traces; the figures stay.
void gpui_gpu_rivalry_finish(struct gpui_gpu_rivalry *rivalry);

#endif
