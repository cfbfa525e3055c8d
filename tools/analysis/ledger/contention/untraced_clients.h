// The untraced processes on a job's GPUs, window by window. NVML tells who has a context, and only
// now and then who runs, so a loss to them is summed first and shared out afterwards.
#ifndef GPUI_ANALYSIS_LEDGER_CONTENTION_UNTRACED_CLIENTS_H
#define GPUI_ANALYSIS_LEDGER_CONTENTION_UNTRACED_CLIENTS_H

#include "tools/analysis/host/window_samples.h"
#include "tools/analysis/ledger/uses.h"

struct gpui_gpu_clients {
    uint64_t device;
    bool listed;       // NVML told who is there
    double unnamed;    // how many have pids that mean nothing here
    double working;    // how many of the named ones are at work
    double use_ns;     // the sum of their use, over the whole run
    double most_share; // of the GPU's time, that those can have
    GPUI_ARRAY(struct gpui_gpu_client {
        struct gpui_host_process *process;
        bool is_working;
        bool is_running; // on a core
    })
    named;
    struct gpui_turns_signal turns; // the job's own, in and about this window
};

typedef GPUI_ARRAY(struct gpui_gpu_clients) gpui_untraced_clients;

// `uses` has the window's activity.
void gpui_untraced_read(gpui_untraced_clients *untraced, const struct gpui_profile *profile,
                        const struct gpui_window_samples *samples, const struct gpui_uses *uses);
void gpui_untraced_free(gpui_untraced_clients *untraced);

// Never NULL: a device that the job gave no work has none.
const struct gpui_gpu_clients *gpui_clients_on(const gpui_untraced_clients *untraced,
                                               uint64_t device);

// Notes that those present may have caused this loss.
void gpui_suspect_clients(const struct gpui_gpu_clients *clients, struct gpui_uses *uses,
                          const struct gpui_process_table *process_table,
                          enum gpui_resource resource, double lost_ns);

// For summed rows: charges the loss to those that were present, by the signs of their activity.
void gpui_charge_untraced(struct gpui_uses *uses, const struct gpui_process_table *process_table,
                          enum gpui_resource resource, double lost_ns, bool sure);

#endif
