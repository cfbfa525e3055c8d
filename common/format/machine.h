// How a host's GPUs, cores and memory are wired, and how that is stored in a trace.
#ifndef GPUI_FORMAT_MACHINE_H
#define GPUI_FORMAT_MACHINE_H

#include <sched.h>

#include "common/format/codec.h"

enum {
    GPUI_MAX_GPUS = 32,
    GPUI_MAX_NODES = 64,
    GPUI_MAX_BRIDGES = 8,
    GPUI_MACHINE_PART_BYTES = 8192,
};

// The numbers of every enum in this file are stored in traces.

// The highest point of the PCIe path between two GPUs.
enum gpui_path {
    GPUI_PATH_UNKNOWN,
    GPUI_PATH_SWITCH, // or one board
    GPUI_PATH_SWITCHES,
    GPUI_PATH_HOST_BRIDGE,
    GPUI_PATH_NODE,
    GPUI_PATH_SYSTEM,
    GPUI_PATHS,
};

enum gpui_peer_access {
    GPUI_PEER_UNKNOWN,
    GPUI_PEER_POSSIBLE,
    GPUI_PEER_IMPOSSIBLE,
};

enum gpui_machine_source {
    GPUI_FROM_DRIVER = 1 << 0,
    GPUI_FROM_NVML = 1 << 1,
    GPUI_FROM_HWLOC = 1 << 2,
};

// In each of these structures, zero means unknown.
struct gpui_gpu_pair {
    uint64_t path;
    uint64_t peer_access;
    uint64_t nvlinks;
};

struct gpui_machine_gpu {
    char uuid[48];
    char model[96];
    cpu_set_t cores;          // those next to it
    uint64_t nodes;           // the same: a bit for each NUMA node
    uint64_t address;         // on the PCI bus
    uint64_t link_generation; // the highest that it and its slot allow
    uint64_t link_width;
    uint64_t highest_link_width;
    uint64_t integrated; // it shares the host's memory
    uint64_t host_bridge;
    uint64_t bridges[GPUI_MAX_BRIDGES]; // their addresses, from there down
    struct gpui_gpu_pair pairs[GPUI_MAX_GPUS];
};

struct gpui_numa_node {
    cpu_set_t cores;
    uint64_t present;
    uint64_t package; // + 1
    uint64_t memory_bytes;
};

struct gpui_machine {
    uint64_t sources;
    uint64_t packages;
    uint64_t cores;
    uint64_t hardware_threads;
    uint64_t gpu_count;
    struct gpui_machine_gpu gpus[GPUI_MAX_GPUS]; // in the order of the bus, as nvidia-smi has them
    struct gpui_numa_node nodes[GPUI_MAX_NODES];
};

// Gives `store` each of its GPUI_NAME_MACHINE records.
void gpui_machine_pack(struct gpui_machine *machine,
                       void (*store)(struct gpui_name name, struct gpui_bytes tail));

// Adds one such record to a machine that started as zeros. Parts beyond the limits are left out.
void gpui_machine_unpack(struct gpui_machine *machine, struct gpui_name name,
                         struct gpui_bytes tail);

// Its index, or -1. Either the UUID or the address, which may be 0, is enough.
int gpui_machine_find_gpu(const struct gpui_machine *machine, const char *uuid, uint64_t address);

// "GPU-…", as nvidia-smi and CUDA_VISIBLE_DEVICES write it.
void gpui_format_uuid(const uint8_t *bytes, char text[48]);

#endif
