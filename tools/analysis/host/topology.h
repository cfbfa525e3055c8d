// What a machine's topology means: the rates of its links, and which of its GPUs go well together.
#ifndef GPUI_ANALYSIS_HOST_TOPOLOGY_H
#define GPUI_ANALYSIS_HOST_TOPOLOGY_H

#include "tools/analysis/scan/transfers/routes.h"

// From the trace of the same host that knows most. NULL if none has it.
const struct gpui_machine *gpui_find_machine(const struct gpui_process *process,
                                             const gpui_processes *run);

// For each host whose machine was recorded, one trace that has it. The caller frees the list.
gpui_processes gpui_topology_traces(const gpui_processes *run);

// Either argument may be NULL, and so may the answer.
const struct gpui_machine_gpu *gpui_topology_of(const struct gpui_machine *machine,
                                                const struct gpui_device *device);

// In one direction, before the cost of the protocol. 0 where it is not known, or not PCIe.
double gpui_pcie_bytes_per_ns(const struct gpui_machine_gpu *gpu);
double gpui_link_bytes_per_ns(const struct gpui_machine *machine,
                              const struct gpui_process *process, const struct gpui_route *route);

// Higher is better. 0 for a pair with no peer access.
uint64_t gpui_pair_rating(const struct gpui_gpu_pair *pair);

// The highest of any pair.
uint64_t gpui_best_rating(const struct gpui_machine *machine);

#endif
