/* Where each GPU sits in the machine, and how it reaches the others. */
#include "library.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

enum {
    WORD_BITS = sizeof(unsigned long) * CHAR_BIT,
    NVSWITCH_PCI_BUS = 0x80
};

static unsigned node_of(int gpu) {
    return sim_gpu_setting("SIM_GPU_NODES", gpu, 0);
}

static bool node_is_near(int gpu, int node) {
    return node_of(gpu) == (unsigned)node;
}

static unsigned switch_of(int gpu) {
    return sim_gpu_setting("SIM_GPU_SWITCHES", gpu, (unsigned)gpu);
}

static int fill_set(int gpu, unsigned words, unsigned long *set, bool (*is_near)(int, int)) {
    if (!set || words == 0) {
        return NVML_ERROR_INVALID_ARGUMENT;
    }
    memset(set, 0, words * sizeof *set);
    for (unsigned bit = 0; bit < words * WORD_BITS; bit++) {
        set[bit / WORD_BITS] |= (unsigned long)is_near(gpu, (int)bit) << bit % WORD_BITS;
    }
    return NVML_SUCCESS;
}

static int fill_pci(struct gpui_nvml_pci *pci, int bus) {
    *pci = (struct gpui_nvml_pci){.bus = (uint32_t)bus};
    snprintf(pci->legacy_name, sizeof pci->legacy_name, "0000:%02X:00.0", (uint8_t)bus);
    snprintf(pci->name, sizeof pci->name, "00000000:%02X:00.0", (uint8_t)bus);
    return NVML_SUCCESS;
}

static int find_link_end(const int *gpu, unsigned link, int *end) {
    if (link >= SIM_MAX_NVLINKS) {
        return NVML_ERROR_INVALID_ARGUMENT;
    }
    *end = sim_nvlink_end(*gpu, link);
    return *end == SIM_NO_LINK ? NVML_ERROR_NOT_SUPPORTED : NVML_SUCCESS;
}

EXPORT(nvmlDeviceGetPciInfo_v3, const int *gpu, struct gpui_nvml_pci *pci) {
    return fill_pci(pci, SIM_FIRST_PCI_BUS + *gpu);
}

EXPORT(nvmlDeviceGetMaxPcieLinkGeneration, const int *gpu, unsigned *generation) {
    return sim_setting("SIM_INTEGRATED", 0)
               ? NVML_ERROR_NOT_SUPPORTED
               : sim_answer(generation, sim_gpu_setting("SIM_PCIE_GENERATION", *gpu, 3));
}

EXPORT(nvmlDeviceGetMaxPcieLinkWidth, const int *gpu, unsigned *width) {
    return sim_setting("SIM_INTEGRATED", 0)
               ? NVML_ERROR_NOT_SUPPORTED
               : sim_answer(width, sim_gpu_setting("SIM_PCIE_WIDTH", *gpu, 16));
}

EXPORT(nvmlDeviceGetCpuAffinity, const int *gpu, unsigned words, unsigned long *cores) {
    return fill_set(*gpu, words, cores, sim_core_is_near);
}

/* A socket has one node, so both scopes give the same. */
EXPORT(nvmlDeviceGetMemoryAffinity, const int *gpu, unsigned words, unsigned long *nodes,
       unsigned scope) {
    return scope <= NVML_AFFINITY_SCOPE_SOCKET ? fill_set(*gpu, words, nodes, node_is_near)
                                               : NVML_ERROR_INVALID_ARGUMENT;
}

EXPORT(nvmlDeviceGetTopologyCommonAncestor, const int *gpu, const int *other, unsigned *level) {
    if (*gpu == *other) {
        return sim_answer(level, NVML_TOPOLOGY_INTERNAL);
    }
    if (node_of(*gpu) != node_of(*other)) {
        return sim_answer(level, NVML_TOPOLOGY_SYSTEM);
    }
    bool one_switch = switch_of(*gpu) == switch_of(*other);
    return sim_answer(level, one_switch ? NVML_TOPOLOGY_SINGLE : NVML_TOPOLOGY_HOSTBRIDGE);
}

EXPORT(nvmlDeviceGetP2PStatus, const int *gpu, const int *other, unsigned capability,
       unsigned *status) {
    if (capability >= NVML_P2P_CAPS_INDEX_UNKNOWN) {
        return NVML_ERROR_INVALID_ARGUMENT;
    }
    if (*gpu == *other) {
        return sim_answer(status, NVML_P2P_STATUS_OK);
    }
    if (capability == NVML_P2P_CAPS_INDEX_NVLINK || capability == NVML_P2P_CAPS_INDEX_ATOMICS) {
        bool linked = sim_nvlinks_between(*gpu, *other) > 0;
        return sim_answer(status, linked ? NVML_P2P_STATUS_OK : NVML_P2P_STATUS_NOT_SUPPORTED);
    }
    bool peers = sim_are_peers(*gpu, *other);
    return sim_answer(status, peers ? NVML_P2P_STATUS_OK : NVML_P2P_STATUS_CHIPSET_NOT_SUPPORTED);
}

EXPORT(nvmlDeviceGetNvLinkState, const int *gpu, unsigned link, unsigned *active) {
    int end, result = find_link_end(gpu, link, &end);
    return result == NVML_SUCCESS ? sim_answer(active, 1) : result;
}

EXPORT(nvmlDeviceGetNvLinkRemotePciInfo_v2, const int *gpu, unsigned link,
       struct gpui_nvml_pci *pci) {
    int end, result = find_link_end(gpu, link, &end);
    if (result != NVML_SUCCESS) {
        return result;
    }
    return fill_pci(pci, end == SIM_NVSWITCH ? NVSWITCH_PCI_BUS : SIM_FIRST_PCI_BUS + end);
}

EXPORT(nvmlDeviceGetNvLinkRemoteDeviceType, const int *gpu, unsigned link, unsigned *type) {
    int end, result = find_link_end(gpu, link, &end);
    if (result != NVML_SUCCESS) {
        return result;
    }
    return sim_answer(type, end == SIM_NVSWITCH ? NVML_NVLINK_DEVICE_TYPE_SWITCH
                                                : NVML_NVLINK_DEVICE_TYPE_GPU);
}
