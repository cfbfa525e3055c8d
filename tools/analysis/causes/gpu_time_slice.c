// gpu-time-slice: another process had the GPU, between this one's kernels or in the middle of one.
#include <inttypes.h>
#include <math.h>

#include "tools/analysis/causes/cause.h"

// With no GPU times and no baseline, waits that coincide with a rival's this much are worth a note.
#define MIN_NOTABLE_SHARE 0.1

static double claim_growth(struct gpui_case *inquiry, enum gpui_pool pool, double now_ns,
                           double before_ns) {
    return gpui_claim(inquiry, pool,
                      gpui_per_step(inquiry->ledger, now_ns) -
                          gpui_per_step(inquiry->baseline, before_ns));
}

static double lost_ns(struct gpui_case *inquiry) {
    const struct gpui_ledger *ledger = inquiry->ledger;
    const struct gpui_gpu_rivalry *gpu = &ledger->gpu;
    if (inquiry->baseline) {
        const struct gpui_gpu_rivalry *before = &inquiry->baseline->gpu;
        return claim_growth(inquiry, GPUI_POOL_QUEUED, gpu->queued_ns, before->queued_ns) +
               claim_growth(inquiry, GPUI_POOL_KERNEL, gpu->overlapped_ns, before->overlapped_ns) +
               claim_growth(inquiry, GPUI_POOL_GPU_WAIT, gpu->waited_ns, before->waited_ns);
    }
    // While its work is held up the host gets on with the step, and loses time only once it waits.
    double held_up_ns = gpu->queued_ns + gpu->stretched_ns;
    if (ledger->steps.period.waits) {
        held_up_ns = fmin(held_up_ns, (double)ledger->steps.blocked_ns);
    }
    return gpui_per_step(ledger, held_up_ns);
}

// What the rival took from a step, beyond what it took in the baseline.
static double taken_by(const struct gpui_case *inquiry, const struct gpui_gpu_rival *rival) {
    double taken_ns = gpui_per_step(inquiry->ledger, rival->blamed_ns);
    const struct gpui_process *before = gpui_in_baseline(inquiry, rival->process);
    for (size_t i = 0; inquiry->baseline && i < inquiry->baseline->gpu.rivals.count; i++) {
        const struct gpui_gpu_rival *old = &inquiry->baseline->gpu.rivals.items[i];
        if (old->process == before && old->device == rival->device) {
            taken_ns -= gpui_per_step(inquiry->baseline, old->blamed_ns);
        }
    }
    return fmax(0, taken_ns);
}

// Returns the device on which most was lost.
static uint64_t blame(const struct gpui_case *inquiry, struct gpui_finding *finding) {
    const struct gpui_gpu_rivalry *gpu = &inquiry->ledger->gpu;
    double all_ns = 0;
    const struct gpui_gpu_rival *worst = &gpu->rivals.items[0];
    for (size_t i = 0; i < gpu->rivals.count; i++) {
        all_ns += taken_by(inquiry, &gpu->rivals.items[i]);
        worst = gpu->rivals.items[i].blamed_ns > worst->blamed_ns ? &gpu->rivals.items[i] : worst;
    }
    for (size_t i = 0; i < gpu->rivals.count; i++) {
        const struct gpui_gpu_rival *rival = &gpu->rivals.items[i];
        gpui_finding_blame(finding, rival->process, gpui_ratio(taken_by(inquiry, rival), all_ns),
                           rival->guessed_ns * 2 > rival->blamed_ns);
    }
    gpui_finding_rank_culprits(finding);
    return worst->device;
}

static bool neighbour_uses(const struct gpui_ledger *ledger, const char *uuid) {
    struct gpui_interval span = gpui_steady_span(&ledger->steps);
    bool used = false;
    for (size_t i = 0; !used && i < ledger->neighbours.count; i++) {
        struct gpui_gpu_holder *holder =
            gpui_gpu_holder_open(ledger->neighbours.items[i], uuid, span.start_ns);
        if (holder) {
            used = gpui_gpu_holder_during(holder, span.start_ns, span.end_ns).held_ns > 0;
            gpui_gpu_holder_close(holder);
        }
    }
    return used;
}

// Only among those that the job could see: its scheduler may withhold the others.
static const struct gpui_device *spare_device(const struct gpui_ledger *ledger) {
    const struct gpui_summary *summary = ledger->summary;
    for (uint64_t id = 1; id < summary->process->names.devices.count; id++) {
        const struct gpui_device *device = gpui_device_of(&summary->process->names, id);
        for (size_t i = 0; i < summary->devices.count; i++) {
            device = summary->devices.items[i] == id ? NULL : device;
        }
        if (device && !neighbour_uses(ledger, device->uuid)) {
            return device;
        }
    }
    return NULL;
}

static char *advise(const struct gpui_ledger *ledger) {
    const struct gpui_device *spare = spare_device(ledger);
    if (spare) {
        return gpui_format("Try CUDA_VISIBLE_DEVICES=%s, which no traced process used.",
                           spare->uuid);
    }
    return gpui_format("Run the jobs one after the other, or on different GPUs. If neither fills "
                       "the GPU, let them run side by side under MPS: nvidia-cuda-mps-control -d");
}

static char *describe(const struct gpui_ledger *ledger, const struct gpui_finding *finding,
                      uint64_t device) {
    const struct gpui_gpu_rivalry *gpu = &ledger->gpu;
    char *culprits = gpui_finding_name_culprits(finding);
    char *what = NULL;
    if (ledger->coarse) {
        what = gpui_format("%" PRIu64 " times, for %.0f%% of the run, it waited for the GPU while "
                           "another process had work there",
                           gpu->delays, 100 * gpu->waited_ns / (double)ledger->steps.steady_ns);
    } else {
        what = gpui_format("%" PRIu64 " times its work was ready and had to wait, and %" PRIu64
                           " of its kernels were interrupted",
                           gpu->delays, gpu->interruptions);
    }
    char *evidence = gpui_format(
        "It shares GPU %" PRIu64 " (%.12s) with %s, and a GPU serves one process at a time. %s.",
        device - 1, gpui_device_of(&ledger->summary->process->names, device)->uuid, culprits, what);
    free(what);
    free(culprits);
    return evidence;
}

void gpui_cause_gpu_time_slice(struct gpui_case *inquiry, struct gpui_finding *finding) {
    const struct gpui_ledger *ledger = inquiry->ledger;
    finding->ns_per_step = lost_ns(inquiry);
    bool unpriced = !inquiry->baseline &&
                    ledger->gpu.waited_ns > MIN_NOTABLE_SHARE * (double)ledger->steps.steady_ns;
    if (finding->ns_per_step <= 0 && !unpriced) {
        return;
    }
    finding->evidence = describe(ledger, finding, blame(inquiry, finding));
    finding->advice = advise(ledger);
    if (unpriced) {
        gpui_add_note(inquiry->notes, finding->cause,
                      "To price it, compare with a run alone, or record at the full level.", "%s",
                      finding->evidence);
    }
}
