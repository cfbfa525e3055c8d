/* What the files of the simulated CUPTI share. */
#ifndef SIM_LIBRARY_H
#define SIM_LIBRARY_H

#include "../cupti_api.h"
#include "../observer.h"
#include "../system.h"

union sim_record {
    CUpti_Activity any;
    CUpti_ActivityKernel10 kernel;
    CUpti_ActivityMemcpy6 copy;
    CUpti_ActivityMemset4 fill;
    CUpti_ActivityMemcpyPtoP4 peer;
    CUpti_ActivityGraphTrace2 graph;
    CUpti_ActivityComputeEngineCtxSwitch context_switch;
    CUpti_ActivityUnifiedMemoryCounter3 counter;
};

/* callbacks.c */
void sim_on_call(struct sim_call *call, bool returning);
void sim_forget_subscriber(void);

/* activity.c */
void sim_on_work(const struct sim_work *work);
uint64_t sim_node_cost_ns(void);
void sim_forget_activities(void);
void sim_end_activities(void);

/* record.c */
CUpti_ActivityKind sim_record_kind(const struct sim_work *work);
size_t sim_record_size(CUpti_ActivityKind kind); /* 0 for a kind that is not simulated */
void sim_fill_record(union sim_record *record, const struct sim_work *work);

static inline uint32_t sim_version(void) {
    return sim_setting("SIM_CUPTI_VERSION", 130001);
}

static inline CUptiResult sim_refusal(void) {
    return (CUptiResult)sim_setting("SIM_CUPTI_REFUSE", CUPTI_SUCCESS);
}

static inline uint32_t sim_context_id(int device) {
    return (uint32_t)device + 1;
}

#endif
