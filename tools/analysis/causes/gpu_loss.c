#include "tools/analysis/causes/gpu_loss.h"

#include <inttypes.h>
#include <math.h>

#include "tools/analysis/jobs/job.h"

// A GPU that only drives a display is busy for less of the time than this.
#define MAX_IDLE_BUSY_SHARE 0.05

enum {
    MAX_LISTED = 8
};

double gpui_take_gpu_loss(struct gpui_excess *excess) {

    return gpui_claim(excess, GPUI_POOL_QUEUED, GPUI_GROWTH(excess, gpu.loss.queued_ns)) +
           gpui_claim_stretch(excess, GPUI_GROWTH(excess, gpu.loss.bound_ns) +
                                          GPUI_GROWTH(excess, gpu.loss.hidden_ns)) +
           gpui_claim(excess, GPUI_POOL_GPU_WAIT, GPUI_GROWTH(excess, gpu.loss.waited_ns));
}

void gpui_name_shared_gpu(const struct gpui_ledger *ledger, uint64_t device,
                          struct gpui_finding *finding, const char *rest) {
    const struct gpui_device *known = gpui_device_of(&ledger->profile->process->names, device);
    char *culprits = gpui_finding_name_culprits(finding, ledger->process_table->job);
    if (known) {
        gpui_say(&finding->evidence, "It shares GPU %" PRIu64 " (%.12s) with %s%s", device - 1,
                 known->uuid, culprits, rest);
    } else {
        gpui_say(&finding->evidence, "It shares its GPU with %s%s", culprits, rest);
    }
    free(culprits);
}

bool gpui_list_candidates(const struct gpui_ledger *ledger, enum gpui_resource resource,
                          struct gpui_finding *finding) {
    char *pids = NULL;
    size_t count = 0;
    for (size_t i = 0; !finding->culprits.count && i < ledger->uses.list.count; i++) {
        const struct gpui_host_process *host_process = ledger->uses.list.items[i].process;
        if (host_process != ledger->process_table->unnamed &&
            ledger->uses.list.items[i].use.weights[resource] > 0 && count++ < MAX_LISTED) {
            gpui_say(&pids, "%u", host_process->pid);
        }
    }
    if (pids) {
        gpui_say(&finding->evidence,
                 "These untraced pids had a context there, and nothing tells which it was: %s%s. "
                 "Trace them too, or record for longer.",
                 pids, count > MAX_LISTED ? " and more" : "");
    }
    free(pids);
    return count > 0;
}

struct gpui_holding gpui_steady_holding(const struct gpui_ledger *ledger,
                                        struct gpui_process *neighbour, const char *uuid) {
    struct gpui_interval span = ledger->span;
    struct gpui_gpu_holder *holder = gpui_gpu_holder_open_outline(neighbour, uuid);
    struct gpui_holding holding = gpui_gpu_holder_during(holder, span.start_ns, span.end_ns);
    gpui_gpu_holder_close(holder);
    return holding;
}

bool gpui_gpu_is_used(const struct gpui_ledger *ledger, const char *uuid) {
    struct gpui_gpu_view gpu = gpui_gpu_by_uuid(ledger, uuid);
    bool used = gpu.sums && (gpu.sums->others_ns > 0 || gpui_busy_share(gpu) > MAX_IDLE_BUSY_SHARE);
    for (size_t i = 0; !used && i < ledger->rows->neighbours.count; i++) {
        struct gpui_holding holding =
            gpui_steady_holding(ledger, ledger->rows->neighbours.items[i], uuid);
        used = holding.held_ns || holding.copying_ns;
    }
    return used;
}

static void advise_gpu(const struct gpui_ledger *ledger, const char *uuid, char **advice) {
    const struct gpui_profile *profile = ledger->profile;
    bool seen_idle = gpui_gpu_by_uuid(ledger, uuid).state != NULL;
    // The variable would hide the job's other GPUs, or those of its other ranks.
    if (profile->devices.count > 1 || gpui_world_size(profile->process) > 1) {
        gpui_say(advice, "Keep its other GPUs, and in place of the shared one try %s,", uuid);
    } else {
        gpui_say(advice, "Try `CUDA_VISIBLE_DEVICES=%s`,", uuid);
    }
    gpui_say(advice, "%s",
             seen_idle ? "which was idle."
                       : "which no traced process used, if `nvidia-smi` shows it free.");
}

bool gpui_advise_spare_gpu(const struct gpui_ledger *ledger, char **advice) {
    const struct gpui_profile *profile = ledger->profile;
    for (uint64_t id = 1; id < profile->process->names.devices.count; id++) {
        const struct gpui_device *device = gpui_device_of(&profile->process->names, id);
        for (size_t i = 0; i < profile->devices.count; i++) {
            device = profile->devices.items[i] == id ? NULL : device;
        }
        if (device && !gpui_gpu_is_used(ledger, device->uuid)) {
            advise_gpu(ledger, device->uuid, advice);
            return true;
        }
    }
    return false;
}
