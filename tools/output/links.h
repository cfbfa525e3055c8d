// The rates of a machine's links, and which of its GPUs go well together.
#ifndef GPUI_OUTPUT_LINKS_H
#define GPUI_OUTPUT_LINKS_H

#include "tools/analysis/host/topology.h"
#include "tools/analysis/scan/transfers/routes.h"

// In one direction, before the cost of the protocol. 0 where it is not known, or not PCIe.
double gpui_pcie_bytes_per_ns(const struct gpui_machine_gpu *gpu);
double gpui_link_bytes_per_ns(const struct gpui_machine *machine,
                              const struct gpui_process *process, const struct gpui_route *route);

// Higher is better. 0 for a pair with no peer access.
uint64_t gpui_pair_rating(const struct gpui_gpu_pair *pair);

// The highest of any pair.
uint64_t gpui_best_rating(const struct gpui_machine *machine);

#endif
