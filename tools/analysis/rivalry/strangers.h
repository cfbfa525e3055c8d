// The untraced processes on a job's GPUs, window by window. NVML tells who has a context, and only
// now and then who runs, so a loss to them is summed first and shared out at the end.
#ifndef GPUI_ANALYSIS_RIVALRY_STRANGERS_H
#define GPUI_ANALYSIS_RIVALRY_STRANGERS_H

#include "tools/analysis/host/scene.h"

struct gpui_gpu_company {
    uint64_t device;
    bool listed;    // NVML told who is there
    double unnamed; // how many have pids that mean nothing here
    double use_ns;  // the sum of the named ones' use, over the whole steady time
    GPUI_ARRAY(struct gpui_actor *) named;
    struct gpui_turns_signal turns; // the job's own, in and about this window
};

typedef GPUI_ARRAY(struct gpui_gpu_company) gpui_strangers;

void gpui_strangers_read(gpui_strangers *strangers, const struct gpui_summary *summary,
                         const struct gpui_scene *scene);
void gpui_strangers_free(gpui_strangers *strangers);

// NULL if NVML showed that there is none on this device.
const struct gpui_gpu_company *gpui_company_on(const gpui_strangers *strangers, uint64_t device);

const struct gpui_turns_signal *gpui_turns_on(const gpui_strangers *strangers, uint64_t device);

// Notes that those present may have caused this loss.
void gpui_suspect_company(const struct gpui_gpu_company *company, const struct gpui_cast *cast,
                          enum gpui_resource resource, double lost_ns);

// Charges the loss to those that were present, by the signs of their activity.
void gpui_charge_strangers(const struct gpui_cast *cast, enum gpui_resource resource,
                           double lost_ns, bool sure);

#endif
