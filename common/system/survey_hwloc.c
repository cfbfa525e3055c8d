#include <stddef.h>
#include <stdlib.h>

#include "common/system/dynamic.h"
#include "common/system/hwloc_abi.h"
#include "common/system/survey.h"

typedef const struct gpui_hwloc_object object;

struct hwloc {
    int (*start)(void **topology);
    int (*set_flags)(void *topology, unsigned long flags);
    int (*set_filter)(void *topology, int type, int filter);
    int (*set_components)(void *topology, unsigned long flags, const char *name); // since 2.1
    int (*load)(void *topology);
    void (*destroy)(void *topology);
    int (*depth_of)(void *topology, int type);
    object *(*object_at)(void *topology, int depth, unsigned index);
    int (*has)(const void *set, unsigned member);
    void *topology;
};

// These would move the thread from core to core, open a display, or start other GPU libraries.
static const char *const unwanted_components[] = {"x86",  "pci",  "gl",   "opencl",
                                                  "cuda", "nvml", "rsmi", "levelzero"};

static bool load(struct hwloc *hwloc, void *library) {
    (void)GPUI_BIND(hwloc->set_components, library, "hwloc_topology_set_components");
    if (!GPUI_BIND(hwloc->start, library, "hwloc_topology_init") ||
        !GPUI_BIND(hwloc->set_flags, library, "hwloc_topology_set_flags") ||
        !GPUI_BIND(hwloc->set_filter, library, "hwloc_topology_set_type_filter") ||
        !GPUI_BIND(hwloc->load, library, "hwloc_topology_load") ||
        !GPUI_BIND(hwloc->destroy, library, "hwloc_topology_destroy") ||
        !GPUI_BIND(hwloc->depth_of, library, "hwloc_get_type_depth") ||
        !GPUI_BIND(hwloc->object_at, library, "hwloc_get_obj_by_depth") ||
        !GPUI_BIND(hwloc->has, library, "hwloc_bitmap_isset") ||
        hwloc->start(&hwloc->topology) != 0) {
        return false;
    }
    for (size_t i = 0;
         hwloc->set_components && i < sizeof unwanted_components / sizeof *unwanted_components;
         i++) {
        hwloc->set_components(hwloc->topology, GPUI_HWLOC_BLACKLIST, unwanted_components[i]);
    }
    hwloc->set_flags(hwloc->topology, GPUI_HWLOC_INCLUDE_DISALLOWED);
    hwloc->set_filter(hwloc->topology, GPUI_HWLOC_BRIDGE, GPUI_HWLOC_KEEP_ALL);
    hwloc->set_filter(hwloc->topology, GPUI_HWLOC_PCI_DEVICE, GPUI_HWLOC_KEEP_ALL);
    if (hwloc->load(hwloc->topology) != 0) {
        hwloc->destroy(hwloc->topology);
        return false;
    }
    return true;
}

static object *first(const struct hwloc *hwloc, int type) {
    return hwloc->object_at(hwloc->topology, hwloc->depth_of(hwloc->topology, type), 0);
}

static uint64_t count(const struct hwloc *hwloc, int type) {
    uint64_t found = 0;
    for (object *at = first(hwloc, type); at; at = at->next_cousin) {
        found++;
    }
    return found;
}

static cpu_set_t cores_of(const struct hwloc *hwloc, object *holder) {
    cpu_set_t cores;
    CPU_ZERO(&cores);
    for (unsigned core = 0; core < CPU_SETSIZE; core++) {
        if (hwloc->has(holder->cores, core)) {
            CPU_SET(core, &cores);
        }
    }
    return cores;
}

static void add_node(struct gpui_machine *machine, const struct hwloc *hwloc, object *found) {
    struct gpui_numa_node *node = &machine->nodes[found->number];
    *node = (struct gpui_numa_node){
        .present = 1, .cores = cores_of(hwloc, found), .memory_bytes = found->memory_bytes};
    for (object *above = found; above; above = above->parent) {
        node->package = above->type == GPUI_HWLOC_PACKAGE ? above->index + 1 : node->package;
    }
}

static uint64_t address_of(object *device) {
    return gpui_pci_address(device->pci->domain, device->pci->bus, device->pci->device);
}

static void place_gpu(struct gpui_machine_gpu *gpu, const struct hwloc *hwloc, object *device) {
    size_t bridges = 0;
    object *above = device->parent;
    for (; !above->parent->cores; above = above->parent) {
        bridges++;
    }
    gpu->host_bridge = above->index + 1;
    for (object *bridge = device->parent; bridges-- > 0; bridge = bridge->parent) {
        if (bridges < GPUI_MAX_BRIDGES) {
            gpu->bridges[bridges] = address_of(bridge);
        }
    }
    // Where the firmware gives no place, hwloc says "anywhere", and NVML may know better.
    if (above->parent->parent || !CPU_COUNT(&gpu->cores)) {
        gpu->cores = cores_of(hwloc, above->parent);
        gpu->nodes = 0;
    }
}

static void find_near_nodes(const struct gpui_machine *machine, struct gpui_machine_gpu *gpu) {
    for (size_t node = 0; node < GPUI_MAX_NODES; node++) {
        cpu_set_t common;
        CPU_AND(&common, &gpu->cores, &machine->nodes[node].cores);
        gpu->nodes |= (uint64_t)(CPU_COUNT(&common) > 0) << node;
    }
}

static enum gpui_path path_between(const struct gpui_machine_gpu *a,
                                   const struct gpui_machine_gpu *b) {
    if (a->nodes && b->nodes && !(a->nodes & b->nodes)) {
        return GPUI_PATH_SYSTEM;
    }
    if (!a->host_bridge || !b->host_bridge) {
        return GPUI_PATH_UNKNOWN;
    }
    if (a->host_bridge != b->host_bridge) {
        return GPUI_PATH_NODE;
    }
    size_t shared = 0;
    while (shared + 1 < GPUI_MAX_BRIDGES && a->bridges[shared] &&
           a->bridges[shared] == b->bridges[shared]) {
        shared++;
    }
    if (!shared) {
        return GPUI_PATH_HOST_BRIDGE;
    }
    // Below the port that they share, one switch has one more port for each.
    bool deeper =
        shared + 1 < GPUI_MAX_BRIDGES && (a->bridges[shared + 1] || b->bridges[shared + 1]);
    return deeper ? GPUI_PATH_SWITCHES : GPUI_PATH_SWITCH;
}

static void place_gpus(struct gpui_machine *machine, const struct hwloc *hwloc) {
    for (object *device = first(hwloc, GPUI_HWLOC_PCI_DEVICE); device;
         device = device->next_cousin) {
        int index = gpui_machine_find_gpu(machine, "", address_of(device));
        if (index >= 0 && device->parent->type == GPUI_HWLOC_BRIDGE) {
            place_gpu(&machine->gpus[index], hwloc, device);
        }
    }
    for (size_t a = 0; a < machine->gpu_count; a++) {
        struct gpui_machine_gpu *gpu = &machine->gpus[a];
        if (!gpu->nodes) {
            find_near_nodes(machine, gpu);
        }
        for (size_t b = 0; b < a; b++) {
            if (gpu->pairs[b].path == GPUI_PATH_UNKNOWN) {
                gpu->pairs[b].path = path_between(gpu, &machine->gpus[b]);
                machine->gpus[b].pairs[a].path = gpu->pairs[b].path;
            }
        }
    }
}

static void survey(struct gpui_machine *machine, void *library) {
    struct hwloc hwloc;
    if (!load(&hwloc, library)) {
        return;
    }
    machine->sources |= GPUI_FROM_HWLOC;
    machine->packages = count(&hwloc, GPUI_HWLOC_PACKAGE);
    machine->cores = count(&hwloc, GPUI_HWLOC_CORE);
    machine->hardware_threads = count(&hwloc, GPUI_HWLOC_PU);
    for (object *node = first(&hwloc, GPUI_HWLOC_NUMA_NODE); node; node = node->next_cousin) {
        if (node->number < GPUI_MAX_NODES) {
            add_node(machine, &hwloc, node);
        }
    }
    place_gpus(machine, &hwloc);
    hwloc.destroy(hwloc.topology);
}

void gpui_survey_hwloc(struct gpui_machine *machine) {
    // Its plug-ins bring X11, OpenCL and libxml2 along. The recorder, which has threads by now,
    // was started with this value.
    const char *plugins = getenv("HWLOC_PLUGINS_PATH");
    if (!plugins || plugins[0]) {
        setenv("HWLOC_PLUGINS_PATH", "", 1);
    }
    survey(machine, gpui_open_library("libhwloc.so.15", false));
}
