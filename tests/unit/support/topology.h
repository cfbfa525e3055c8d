// Puts a made-up machine into a trace.
#ifndef GPUI_UNIT_TOPOLOGY_H
#define GPUI_UNIT_TOPOLOGY_H

#include "common/format/machine.h"
#include "tests/unit/support/host.h"

// Two NUMA nodes, with cores 0-3 and 4-7, and one GPU next to each.
void describe_machine(struct trace *trace, enum gpui_peer_access between_gpus);

#endif
