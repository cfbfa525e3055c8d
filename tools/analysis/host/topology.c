#include "tools/analysis/host/topology.h"

#include <math.h>

// A copy that beats its PCIe link by this much took another, as on Grace Hopper.
#define OTHER_LINK_RATIO 1.1

static int thoroughness(const struct gpui_process *process) {
    return process->names.machine ? 1 + __builtin_popcountll(process->names.machine->sources) : 0;
}

const struct gpui_machine *gpui_find_machine(const struct gpui_process *process,
                                             const gpui_processes *run) {
    const struct gpui_process *best = process;
    for (size_t i = 0; i < run->count; i++) {
        if (thoroughness(run->items[i]) > thoroughness(best) &&
            gpui_same_host(process, run->items[i])) {
            best = run->items[i];
        }
    }
    return best->names.machine;
}

gpui_processes gpui_topology_traces(const gpui_processes *run) {
    gpui_processes found = {0};
    for (size_t i = 0; i < run->count; i++) {
        size_t at = 0;
        while (at < found.count && !gpui_same_host(run->items[i], found.items[at])) {
            at++;
        }
        if (thoroughness(run->items[i]) > (at < found.count ? thoroughness(found.items[at]) : 0)) {
            *(at < found.count ? &found.items[at] : GPUI_APPEND(found)) = run->items[i];
        }
    }
    return found;
}

const struct gpui_machine_gpu *gpui_topology_of(const struct gpui_machine *machine,
                                                const struct gpui_device *device) {
    int index =
        machine && device ? gpui_machine_find_gpu(machine, device->uuid, device->address) : -1;
    return index >= 0 ? &machine->gpus[index] : NULL;
}

double gpui_pcie_bytes_per_ns(const struct gpui_machine_gpu *gpu) {
    static const double lane[] = {0, 0.25, 0.5, 0.985, 1.969, 3.938, 7.563};
    return gpu && !gpu->integrated && gpu->link_generation < GPUI_COUNT_OF(lane)
               ? lane[gpu->link_generation] * (double)gpu->link_width
               : 0;
}

double gpui_link_bytes_per_ns(const struct gpui_machine *machine,
                              const struct gpui_process *process, const struct gpui_route *route) {
    const struct gpui_machine_gpu *gpu =
        gpui_topology_of(machine, gpui_device_of(&process->names, route->device));
    double rate = gpui_pcie_bytes_per_ns(gpu);
    if (gpu && route->direction == GPUI_NO_CROSSING) {
        const struct gpui_machine_gpu *peer =
            gpui_topology_of(machine, gpui_device_of(&process->names, route->peer));
        bool by_nvlink = peer && gpu->pairs[peer - machine->gpus].nvlinks && !route->through_host;
        rate = by_nvlink ? 0 : fmin(rate, gpui_pcie_bytes_per_ns(peer));
    }
    return gpui_bytes_per_ns(route->timed) > OTHER_LINK_RATIO * rate ? 0 : rate;
}

uint64_t gpui_pair_rating(const struct gpui_gpu_pair *pair) {
    if (pair->peer_access != GPUI_PEER_POSSIBLE) {
        return 0;
    }
    return pair->nvlinks ? GPUI_PATHS + pair->nvlinks : 1 + (GPUI_PATHS - pair->path) % GPUI_PATHS;
}

uint64_t gpui_best_rating(const struct gpui_machine *machine) {
    uint64_t best = 0;
    for (size_t a = 0; a < machine->gpu_count; a++) {
        for (size_t b = 0; b < a; b++) {
            best = gpui_max(best, gpui_pair_rating(&machine->gpus[a].pairs[b]));
        }
    }
    return best;
}
