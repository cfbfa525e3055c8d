#include "tools/analysis/causes/gpu_loss.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum {
    MAX_LISTED = 8
};

double gpui_take_gpu_loss(struct gpui_inquiry *inquiry) {
    const struct gpui_ledger *ledger = inquiry->ledger;
    if (inquiry->baseline) {
        return gpui_claim(inquiry, GPUI_POOL_QUEUED, GPUI_GROWTH(inquiry, gpu.loss.queued_ns)) +
               gpui_claim_stretch(inquiry, GPUI_GROWTH(inquiry, gpu.loss.bound_ns) +
                                               GPUI_GROWTH(inquiry, gpu.loss.hidden_ns)) +
               gpui_claim(inquiry, GPUI_POOL_GPU_WAIT, GPUI_GROWTH(inquiry, gpu.loss.waited_ns));
    }
    // While its work is held up the host gets on with the step, and loses time only once it waits.
    double held_up_ns = ledger->gpu.loss.queued_ns + ledger->gpu.loss.stretched_ns +
                        gpui_costly_hidden_ns(&ledger->gpu);
    if (ledger->steps.period.waits) {
        held_up_ns = fmin(held_up_ns, (double)ledger->steps.blocked_ns);
    }
    return gpui_per_step(ledger, held_up_ns);
}

void gpui_name_shared_gpu(const struct gpui_ledger *ledger, uint64_t device,
                          struct gpui_finding *finding, const char *rest) {
    const struct gpui_device *known = gpui_device_of(&ledger->summary->process->names, device);
    char *culprits = gpui_finding_name_culprits(finding, ledger->cast->job);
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
    const struct gpui_cast *cast = ledger->cast;
    char *pids = NULL;
    size_t count = 0;
    for (size_t i = 0; !finding->culprits.count && i < cast->actors.count; i++) {
        const struct gpui_actor *actor = cast->actors.items[i];
        if (actor != cast->unnamed && actor->weights[resource] > 0 && count++ < MAX_LISTED) {
            gpui_say(&pids, "%u", actor->pid);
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

static bool is_used(const struct gpui_ledger *ledger, const char *uuid) {
    struct gpui_interval span = gpui_steady_span(&ledger->steps);
    bool used = false;
    for (size_t i = 0; i < ledger->conditions.gpus.count; i++) {
        used |= ledger->conditions.gpus.items[i].has_others &&
                strcmp(ledger->conditions.gpus.items[i].uuid, uuid) == 0;
    }
    for (size_t i = 0; !used && i < ledger->neighbours.count; i++) {
        struct gpui_gpu_holder *holder =
            gpui_gpu_holder_open_outline(ledger->neighbours.items[i], uuid);
        struct gpui_holding holding = gpui_gpu_holder_during(holder, span.start_ns, span.end_ns);
        used = holding.held_ns || holding.copying_ns;
        gpui_gpu_holder_close(holder);
    }
    return used;
}

bool gpui_advise_spare_gpu(const struct gpui_ledger *ledger, char **advice) {
    const struct gpui_summary *summary = ledger->summary;
    for (uint64_t id = 1; id < summary->process->names.devices.count; id++) {
        const struct gpui_device *device = gpui_device_of(&summary->process->names, id);
        for (size_t i = 0; i < summary->devices.count; i++) {
            device = summary->devices.items[i] == id ? NULL : device;
        }
        if (device && !is_used(ledger, device->uuid)) {
            gpui_say(advice, "Try `CUDA_VISIBLE_DEVICES=%s`, which %s.", device->uuid,
                     ledger->conditions.gpus.count ? "was idle" : "no traced process used");
            return true;
        }
    }
    return false;
}
