// Measures, segment by segment, how a job's GPU work coincided with its neighbours'.
#ifndef GPUI_ANALYSIS_LEDGER_CONTENTION_GPU_H
#define GPUI_ANALYSIS_LEDGER_CONTENTION_GPU_H

#include "tools/analysis/host/gpu_holder.h"
#include "tools/analysis/ledger/contention/untraced_clients.h"
#include "tools/analysis/scan/timeline.h"

struct gpui_gpu_rival {
    struct gpui_host_process *host_process;
    struct gpui_process *process;
    uint64_t device; // as the job numbers it
    const char *uuid;
    bool in_other_instance; // of the same card, under MIG
    struct gpui_gpu_holder *holder;
    struct gpui_holding latest;
};

struct gpui_gpu_loss {
    double queued_ns;    // its work was ready while a rival had the GPU
    double hidden_ns;    // the same, while another of its GPUs was at work
    double stretched_ns; // what its kernels lost, as estimated from this run alone
    double bound_ns;     // the most that they can have lost
    double waited_ns;    // with no GPU times: it waited while a rival had work
    uint64_t delays;
    uint64_t interruptions;
};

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

enum {
    GPUI_COUNTED_DEVICES = 16 // any more share these slots
};

struct gpui_gpu_contention {
    const struct gpui_profile *profile;
    const struct gpui_process_table *process_table;
    GPUI_ARRAY(struct gpui_gpu_rival) rivals;
    const char *side_by_side; // "MPS" or "MIG"; NULL where processes take turns
    double steady_ns;
    struct gpui_gpu_loss loss;
    struct gpui_gpu_loss to_untraced; // joins `loss` at the end, if there is a sign of their turns
    double long_interruptions_ns;     // of that, in kernels that have also run at once
    double kernel_ns;
    double device_kernel_ns[GPUI_COUNTED_DEVICES]; // whether or not another GPU was at work too
    double floor_ns;                               // its short kernels, each at its fastest
    double untraced_use_ns;
    bool saw_untraced_use; // NVML saw an untraced process at work, at some time of the run
    bool was_shared;
    struct gpui_turns_signal turns;
    double device_loss_ns; // a running vote for the device on which most was lost
    uint64_t device;
};

struct gpui_gpu_contention gpui_gpu_contention_start(const struct gpui_profile *profile,
                                                     const struct gpui_process_table *process_table,
                                                     uint64_t from_ns, double steady_ns);

// Segments come in order. One that may be queued becomes QUEUED if a rival had the GPU.
void gpui_gpu_contention_add(struct gpui_gpu_contention *contention,
                             const gpui_untraced_clients *untraced, struct gpui_segment *segment);

void gpui_gpu_contention_add_window(struct gpui_gpu_contention *contention,
                                    const gpui_untraced_clients *untraced);

// Of the waiting that other GPUs' work hid, the most that can have cost time.
double gpui_costly_hidden_ns(const struct gpui_gpu_contention *contention);

// Closes the rivals' traces, and charges GPUI_GPU to the process table.
void gpui_gpu_contention_finish(struct gpui_gpu_contention *contention);

#endif
