#include "tools/analysis/host/topology.h"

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
