// Measures, segment by segment, how a job's GPU work coincided with its neighbours'.
#ifndef GPUI_ANALYSIS_LEDGER_CONTENTION_GPU_H
#define GPUI_ANALYSIS_LEDGER_CONTENTION_GPU_H

#include "tools/analysis/ledger/contention/gpu_turns.h"
#include "tools/analysis/ledger/window.h"

// Work starts within about 10 us of being ready. Nothing shorter than this holds a switch.
#define GPUI_MIN_GPU_DELAY_NS (25 * GPUI_US)

struct gpui_gpu_contention {
    struct gpui_open_window *window;
    const struct gpui_profile *profile; // these three are the window's
    struct gpui_gpu_sums *sums;
    struct gpui_gpu_sharing *sharing;
    GPUI_ARRAY(struct gpui_gpu_rival) rivals;
    bool saw_untraced_use; // NVML saw an untraced process at work, at some time of the run
    bool has_suspect;      // one may be at work in this window
    double device_loss_ns; // a running vote for the device
    struct gpui_presence presence;
    double allowance_ns; // the most that the next kernels can lose to a rival who is seldom there
    double surplus_ns;   // what the latest long kernels were seen to lose beyond their share
    // What the job can lose to all rivals by NVML: as a share of this window, and what no wait has
    // been found to lose so far.
    double most_share;
    double unspent_use_ns;
    uint64_t use_counted_until_ns;
    uint64_t waited_until_ns; // the end of the last wait for kernels
};

struct gpui_gpu_contention gpui_gpu_contention_start(struct gpui_open_window *window,
                                                     uint64_t from_ns);

// Before the window's segments.
void gpui_gpu_contention_open_window(struct gpui_gpu_contention *contention);

// These two are the parts of gpui_gpu_contention_add. The second is not for short segments.
GPUI_ALWAYS_INLINE void gpui_count_kernel(struct gpui_gpu_contention *contention,
                                          const struct gpui_segment *segment) {
    double length_ns = (double)(segment->end_ns - segment->start_ns);
    double fastest_ns = (double)segment->fastest->time_ns;
    contention->sums->kernel_ns += length_ns;
    contention->sums->device_kernel_ns[segment->device % GPUI_COUNTED_DEVICES] +=
        (double)segment->work.span.duration_ns;
    contention->sums->floor_ns += fastest_ns < gpui_longest_turn_ns(&contention->profile->turns)
                                      ? gpui_fmin(fastest_ns, length_ns)
                                      : 0;
}

double gpui_find_gpu_loss(struct gpui_gpu_contention *contention, struct gpui_segment *segment,
                          uint64_t waited_until_ns);

// Segments come in order, with their `kind`. One that may be queued becomes QUEUED if a rival had
// the GPU. Returns what it lost.
GPUI_ALWAYS_INLINE double gpui_gpu_contention_add(struct gpui_gpu_contention *contention,
                                                  struct gpui_segment *segment,
                                                  enum gpui_segment_kind kind) {
    uint64_t waited_until_ns = contention->waited_until_ns;
    if (kind == GPUI_SEGMENT_KERNEL) {
        gpui_count_kernel(contention, segment);
    } else if (kind == GPUI_SEGMENT_WAIT && segment->backlog.has_kernels) {
        contention->waited_until_ns = segment->end_ns;
    }
    gpui_count_start(&contention->presence, &contention->profile->turns, segment, kind,
                     contention->has_suspect);
    // Side by side, even the shortest kernel can be slowed.
    bool may_lose = segment->end_ns - segment->start_ns >= GPUI_MIN_GPU_DELAY_NS ||
                    (kind == GPUI_SEGMENT_KERNEL && contention->sharing->side_by_side);
    return may_lose ? gpui_find_gpu_loss(contention, segment, waited_until_ns) : 0;
}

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
