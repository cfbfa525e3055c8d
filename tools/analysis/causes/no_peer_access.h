// The facts of no-peer-access.
#ifndef GPUI_ANALYSIS_CAUSES_NO_PEER_ACCESS_H
#define GPUI_ANALYSIS_CAUSES_NO_PEER_ACCESS_H

#include "tools/analysis/causes/findings.h"

// The two GPUs of a flow. Either is NULL where the machine was not recorded.
struct gpui_gpu_ends {
    const struct gpui_machine_gpu *from;
    const struct gpui_machine_gpu *to;
    bool unreachable;
};

struct gpui_staged_flows {
    double copies_ns; // in the steady time
    uint64_t copies;  // these two: in the whole trace
    uint64_t bytes;
    const struct gpui_peer_flow *largest; // NULL: only the pair is known
    struct gpui_gpu_ends pair;
    double exchange_ns; // in a step, between ranks through the host
    bool may_stage_unseen;
    struct gpui_flow host_copies; // all in a step, as far as no kernel hid them
};

#endif
