// The parts of hwloc 2's binary interface that the survey reads. tests/checks checks them against
// hwloc.h.
#ifndef GPUI_SYSTEM_HWLOC_ABI_H
#define GPUI_SYSTEM_HWLOC_ABI_H

#include <stdint.h>

enum {
    GPUI_HWLOC_PACKAGE = 1,
    GPUI_HWLOC_CORE = 2,
    GPUI_HWLOC_PU = 3,
    GPUI_HWLOC_NUMA_NODE = 13,
    GPUI_HWLOC_BRIDGE = 14,
    GPUI_HWLOC_PCI_DEVICE = 15,
    GPUI_HWLOC_KEEP_ALL = 0,
    GPUI_HWLOC_INCLUDE_DISALLOWED = 1,
    GPUI_HWLOC_BLACKLIST = 1,
};

// A bridge's attributes start with the same.
struct gpui_hwloc_pci {
    uint16_t domain;
    uint8_t bus;
    uint8_t device;
};

struct gpui_hwloc_object {
    int type;
    const char *subtype;
    unsigned number;
    const char *name;
    uint64_t memory_bytes;
    const struct gpui_hwloc_pci *pci;
    int depth;
    unsigned index;
    const struct gpui_hwloc_object *next_cousin;
    const struct gpui_hwloc_object *previous_cousin;
    const struct gpui_hwloc_object *parent;
    uint64_t family[13];
    const void *cores;
    const void *all_cores;
    const void *nodes;
};

#endif
