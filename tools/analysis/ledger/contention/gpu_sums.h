// What a job lost on its GPUs, and the state of the pass that measures it.
#ifndef GPUI_ANALYSIS_LEDGER_CONTENTION_GPU_SUMS_H
#define GPUI_ANALYSIS_LEDGER_CONTENTION_GPU_SUMS_H

#include "tools/analysis/host/gpu_holder.h"
#include "tools/analysis/ledger/contention/gpu_turns.h"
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
    double delays;
    double interruptions;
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

struct gpui_gpu_sums {
    struct gpui_gpu_loss loss;
    struct gpui_gpu_loss to_untraced; // joins `loss` if summed rows have a sign of their turns
    double long_interruptions_ns;     // of that, in kernels that have also run at once
    double wait_lost_ns;              // what others' turns are estimated to have made of waited_ns
    double shared_out_ns; // of stretched_ns, what rests on a fair share and on no faster run
    double kernel_ns;
    double device_kernel_ns[GPUI_COUNTED_DEVICES]; // whether or not another GPU was at work too
    double floor_ns;                               // its short kernels, each at its fastest
    double untraced_working_ns;                    // in which an untraced process was at work there
    double shared_ns;                              // in which any other was
    double held_ns;                                // these two: by CUPTI's context switches
    double away_ns;
};

// What does not add up over time.
struct gpui_gpu_sharing {
    const char *side_by_side; // "MPS" or "MIG"; NULL where processes take turns
    uint64_t device;          // on which most was lost
    size_t traced_rivals;
};

struct gpui_gpu_contention {
    const struct gpui_profile *profile;
    const struct gpui_process_table *process_table;
    struct gpui_gpu_sums *sums;
    struct gpui_uses *uses;
    GPUI_ARRAY(struct gpui_gpu_rival) rivals;
    struct gpui_gpu_sharing sharing;
    bool saw_untraced_use; // NVML saw an untraced process at work, at some time of the run
    double device_loss_ns; // a running vote for the device
    struct gpui_fastest_time fastest; // of the latest kernel
    struct gpui_presence presence;
    double allowance_ns; // the most that the next kernels can lose to a rival who is seldom there
    double surplus_ns;   // what the latest long kernels were seen to lose beyond their share
    uint64_t waited_until_ns; // the end of the last wait for kernels
};

#endif
