#include "tools/analysis/host/topology.h"

#include <inttypes.h>
#include <math.h>

#include "common/system/cores.h"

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

uint64_t gpui_pair_merit(const struct gpui_gpu_pair *pair) {
    if (pair->peer_access != GPUI_PEER_POSSIBLE) {
        return 0;
    }
    return pair->nvlinks ? GPUI_PATHS + pair->nvlinks : 1 + (GPUI_PATHS - pair->path) % GPUI_PATHS;
}

uint64_t gpui_best_merit(const struct gpui_machine *machine) {
    uint64_t best = 0;
    for (size_t a = 0; a < machine->gpu_count; a++) {
        for (size_t b = 0; b < a; b++) {
            best = gpui_max(best, gpui_pair_merit(&machine->gpus[a].pairs[b]));
        }
    }
    return best;
}

static uint64_t package_of(const struct gpui_machine *machine, const struct gpui_machine_gpu *gpu) {
    return gpu->nodes ? machine->nodes[__builtin_ctzll(gpu->nodes)].package : 0;
}

char *gpui_describe_path(const struct gpui_machine *machine, size_t a, size_t b) {
    static const char *const words[GPUI_PATHS] = {
        [GPUI_PATH_UNKNOWN] = "by a path that is not known",
        [GPUI_PATH_SWITCH] = "through one PCIe switch",
        [GPUI_PATH_SWITCHES] = "through several PCIe switches",
        [GPUI_PATH_HOST_BRIDGE] = "through a CPU's PCIe bridge",
        [GPUI_PATH_NODE] = "through two PCIe bridges of one CPU",
        [GPUI_PATH_SYSTEM] = "across the link between NUMA nodes",
    };
    const struct gpui_gpu_pair *pair = &machine->gpus[a].pairs[b];
    uint64_t from = package_of(machine, &machine->gpus[a]);
    uint64_t to = package_of(machine, &machine->gpus[b]);
    if (pair->nvlinks) {
        return gpui_format("by %" PRIu64 " NVLink%s", pair->nvlinks, pair->nvlinks > 1 ? "s" : "");
    }
    if (pair->path == GPUI_PATH_SYSTEM && from && to && from != to) {
        return gpui_format("across the link between CPU sockets %" PRIu64 " and %" PRIu64, from - 1,
                           to - 1);
    }
    return gpui_format("%s", words[pair->path]);
}

char *gpui_node_list(uint64_t nodes) {
    cpu_set_t set;
    CPU_ZERO(&set);
    for (size_t node = 0; node < GPUI_MAX_NODES; node++) {
        if (nodes >> node & 1) {
            CPU_SET(node, &set);
        }
    }
    char list[GPUI_CORE_LIST_BYTES];
    gpui_format_cores(&set, list, sizeof list);
    return gpui_format("%s", list);
}
