// Measures, segment by segment, how a job's GPU work coincided with its neighbours'.
#ifndef GPUI_ANALYSIS_LEDGER_CONTENTION_GPU_H
#define GPUI_ANALYSIS_LEDGER_CONTENTION_GPU_H

#include "tools/analysis/ledger/contention/gpu_turns.h"
#include "tools/analysis/ledger/window.h"

struct gpui_gpu_contention {
    struct gpui_open_window *window;
    const struct gpui_profile *profile; // these three are the window's
    struct gpui_gpu_sums *sums;
    struct gpui_gpu_sharing *sharing;
    GPUI_ARRAY(struct gpui_gpu_rival) rivals;
    bool saw_untraced_use; // NVML saw an untraced process at work, at some time of the run
    bool has_suspect;      // one may be at work in this window
    double device_loss_ns; // a running vote for the device
    struct gpui_fastest_time fastest; // of the latest kernel
    struct gpui_presence presence;
    double allowance_ns; // the most that the next kernels can lose to a rival who is seldom there
    double surplus_ns;   // what the latest long kernels were seen to lose beyond their share
    uint64_t waited_until_ns; // the end of the last wait for kernels
};

struct gpui_gpu_contention gpui_gpu_contention_start(struct gpui_open_window *window,
                                                     uint64_t from_ns);

// Before the window's segments.
void gpui_gpu_contention_open_window(struct gpui_gpu_contention *contention);

// Segments come in order. One that may be queued becomes QUEUED if a rival had the GPU. Returns
// what it lost.
double gpui_gpu_contention_add(struct gpui_gpu_contention *contention,
                               struct gpui_segment *segment);

void gpui_gpu_contention_free(struct gpui_gpu_contention *contention);

static inline void gpui_count_delay(struct gpui_gpu_loss *loss, enum gpui_segment_kind kind,
                                    double lost_ns) {
    loss->delays++;
    if (kind == GPUI_SEGMENT_WAIT) {
        loss->waited_ns += lost_ns;
    } else if (kind == GPUI_SEGMENT_HIDDEN) {
        loss->hidden_ns += lost_ns;
    } else {
        loss->queued_ns += lost_ns;
    }
}

// These two are in gpu_untraced.c. For the part of a segment that traced rivals leave; `traced_ns`
// is what they took of it. Returns the loss.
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
