// Answers how much of a stretch of time another process had work on one GPU.
#ifndef GPUI_ANALYSIS_HOST_GPU_HOLDER_H
#define GPUI_ANALYSIS_HOST_GPU_HOLDER_H

#include "tools/trace/cursor.h"

struct gpui_holding {
    uint64_t held_ns;    // its work, with the switches to it and back
    uint64_t nested_ns;  // of that, work that began and ended inside the stretch: it surely ran
    uint64_t guessed_ns; // of that, what is known only from its calls, for want of GPU times
    uint64_t copying_ns; // apart from that, its copies to and from the host
};

struct gpui_gpu_holder;

// The process must be able to see that GPU.
struct gpui_gpu_holder *gpui_gpu_holder_open(struct gpui_process *process, const char *uuid,
                                             uint64_t from_ns);

// Reads its outline instead, which is drawn once for all its neighbours, and has each burst of
// short kernels as one. That leaves all but `nested_ns` exact.
struct gpui_gpu_holder *gpui_gpu_holder_open_outline(struct gpui_process *process,
                                                     const char *uuid);

// Draws its outline, unless another worker is at that process.
void gpui_gpu_holder_prepare(struct gpui_process *process);

// Stretches are asked for in order, and do not overlap.
void gpui_gpu_holder_during(struct gpui_gpu_holder *holder, uint64_t start_ns, uint64_t end_ns,
                            struct gpui_holding *holding);

void gpui_gpu_holder_close(struct gpui_gpu_holder *holder);

#endif
