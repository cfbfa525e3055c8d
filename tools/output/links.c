#include "tools/output/links.h"

#include <math.h>

// A copy that beats its PCIe link by this much took another, as on Grace Hopper.
#define OTHER_LINK_RATIO 1.1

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
