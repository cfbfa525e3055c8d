#include "tools/analysis/scan/placement.h"

#include <string.h>

#include "tools/trace/support.h"

// A look gives one signal for each node, all at one time.
static void add_to_look(uint64_t *bytes_by_node, uint64_t *seen_ns,
                        const struct gpui_signal *signal, uint64_t bytes) {
    if (!bytes) {
        return;
    }
    if (*seen_ns != signal->span.start_ns) {
        memset(bytes_by_node, 0, GPUI_MAX_NODES * sizeof *bytes_by_node);
        *seen_ns = signal->span.start_ns;
    }
    bytes_by_node[signal->memory.node % GPUI_MAX_NODES] = bytes;
}

void gpui_placement_add(struct gpui_placement *placement, const struct gpui_signal *signal) {
    if (signal->type == GPUI_SIGNAL_MEMORY) {
        placement->allowed_nodes = signal->memory.allowed_nodes;
        add_to_look(placement->all_bytes, &placement->seen_ns, signal, signal->memory.all_bytes);
        add_to_look(placement->pinned_bytes, &placement->pinned_seen_ns, signal,
                    signal->memory.pinned_bytes);
    }
}

double gpui_share_off_cores(const struct gpui_placement *placement, const cpu_set_t *cores) {
    double all_ns = 0;
    double off_ns = 0;
    for (size_t core = 0; core < GPUI_MAX_CORES; core++) {
        all_ns += placement->core_ns[core];
        off_ns += CPU_ISSET(core, cores) ? 0 : placement->core_ns[core];
    }
    return gpui_ratio(off_ns, all_ns);
}

double gpui_share_off_nodes(const uint64_t *bytes_by_node, uint64_t nodes) {
    double all = 0;
    double off = 0;
    for (size_t node = 0; node < GPUI_MAX_NODES; node++) {
        all += (double)bytes_by_node[node];
        off += nodes >> node & 1 ? 0 : (double)bytes_by_node[node];
    }
    return gpui_ratio(off, all);
}
