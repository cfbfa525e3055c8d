#include "tools/output/advice/gpus.h"

#include <string.h>

#include "tools/analysis/host/gpu_holder.h"
#include "tools/analysis/jobs/job.h"
#include "tools/output/links.h"
#include "tools/output/phrases.h"
#include "tools/output/words.h"

// A GPU that only drives a display is busy for less of the time than this.
#define MAX_IDLE_BUSY_SHARE 0.05

static struct gpui_holding holding_of(const struct gpui_ledger *ledger,
                                      struct gpui_process *neighbour, const char *uuid) {
    struct gpui_interval span = ledger->span;
    struct gpui_gpu_holder *holder = gpui_gpu_holder_open_outline(neighbour, uuid);
    struct gpui_holding holding;
    gpui_gpu_holder_during(holder, span.start_ns, span.end_ns, &holding);
    gpui_gpu_holder_close(holder);
    return holding;
}

struct gpui_gpu_view gpui_gpu_by_uuid(const struct gpui_ledger *ledger, const char *uuid) {
    const struct gpui_host_state *host = &ledger->rows->host;
    for (size_t i = 0; i < host->gpu_count; i++) {
        if (strcmp(host->gpus[i].uuid, uuid) == 0) {
            return (struct gpui_gpu_view){&host->gpus[i], &ledger->sums.conditions.gpus[i]};
        }
    }
    return (struct gpui_gpu_view){0};
}

double gpui_gpu_use_ns(const struct gpui_ledger *ledger, const struct gpui_host_process *neighbour,
                       const char *uuid) {
    return neighbour->traced ? (double)holding_of(ledger, neighbour->traced, uuid).held_ns
                             : gpui_use_of(ledger, neighbour)->activity.gpu_use_ns;
}

// For a GPU that the job gave no work: whether anything shows that another process had it.
static bool is_used(const struct gpui_ledger *ledger, const char *uuid) {
    struct gpui_gpu_view gpu = gpui_gpu_by_uuid(ledger, uuid);
    bool used = gpu.sums && (gpu.sums->others_ns > 0 || gpui_busy_share(gpu) > MAX_IDLE_BUSY_SHARE);
    for (size_t i = 0; !used && i < ledger->rows->neighbours.count; i++) {
        struct gpui_holding holding = holding_of(ledger, ledger->rows->neighbours.items[i], uuid);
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
        if (device && !is_used(ledger, device->uuid)) {
            advise_gpu(ledger, device->uuid, advice);
            return true;
        }
    }
    return false;
}

// NVML also shows GPUs that a scheduler has given to other jobs.
static bool is_available(const struct gpui_ledger *ledger, const struct gpui_gpu_ends *present,
                         const struct gpui_machine_gpu *gpu) {
    const struct gpui_process *process = ledger->profile->process;
    bool granted = !(process->header.flags & GPUI_SCHEDULED);
    for (uint64_t id = 1; id < process->names.devices.count; id++) {
        granted |=
            gpui_topology_of(ledger->rows->machine, gpui_device_of(&process->names, id)) == gpu;
    }
    return gpu == present->from || gpu == present->to || (granted && !is_used(ledger, gpu->uuid));
}

static struct gpui_gpu_ends best_available_pair(const struct gpui_ledger *ledger,
                                                const struct gpui_gpu_ends *present) {
    const struct gpui_machine *machine = ledger->rows->machine;
    bool available[GPUI_MAX_GPUS];
    for (size_t i = 0; i < machine->gpu_count; i++) {
        available[i] = is_available(ledger, present, &machine->gpus[i]);
    }
    struct gpui_gpu_ends best = {0};
    uint64_t best_rating = 0;
    for (size_t a = 0; a < machine->gpu_count; a++) {
        for (size_t b = a + 1; b < machine->gpu_count; b++) {
            uint64_t rating = gpui_pair_rating(&machine->gpus[a].pairs[b]);
            if (available[a] && available[b] && rating > best_rating) {
                best = (struct gpui_gpu_ends){&machine->gpus[a], &machine->gpus[b], false};
                best_rating = rating;
            }
        }
    }
    return best;
}

void gpui_advise_other_pair(const struct gpui_ledger *ledger, const struct gpui_gpu_ends *present,
                            char **advice) {
    const struct gpui_machine *machine = ledger->rows->machine;
    struct gpui_gpu_ends best = best_available_pair(ledger, present);
    if (!best.from) {
        gpui_say(advice, "Run a separate job on each GPU: no pair of GPUs %s has peer access.",
                 gpui_best_rating(machine) ? "that was free for this job" : "seen here");
        return;
    }
    size_t a = (size_t)(best.from - machine->gpus);
    size_t b = (size_t)(best.to - machine->gpus);
    char *path = gpui_describe_path(machine, a, b);
    if (ledger->profile->devices.count > 2 || gpui_world_size(ledger->profile->process) > 2) {
        gpui_say(
            advice,
            "Keep the largest exchanges to GPUs such as %zu and %zu, which have peer access %s.", a,
            b, path);
    } else {
        gpui_say(
            advice,
            "Use GPUs %zu and %zu, which have peer access %s: `CUDA_VISIBLE_DEVICES=%.12s,%.12s`.",
            a, b, path, best.from->uuid, best.to->uuid);
    }
    gpui_say(advice, "Or run a separate job on each GPU.");
    free(path);
}
