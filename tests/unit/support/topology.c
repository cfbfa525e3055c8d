#include "tests/unit/support/topology.h"

#include "common/system/cores.h"

static struct trace *described;

static void store(struct gpui_name name, struct gpui_bytes tail) {
    trace_name(described, GPUI_NAME_MACHINE, name, tail.data, tail.size);
}

void describe_machine(struct trace *trace, enum gpui_peer_access between_gpus) {
    struct gpui_machine *machine = gpui_allocate(1, sizeof *machine);
    machine->gpu_count = HOST_GPUS;
    for (unsigned i = 0; i < HOST_GPUS; i++) {
        struct gpui_machine_gpu *gpu = &machine->gpus[i];
        snprintf(gpu->uuid, sizeof gpu->uuid, "%s", gpu_uuid((uint8_t)i));
        gpu->nodes = 1U << i;
        gpu->cores = gpui_parse_cores(i ? "4-7" : "0-3");
        gpu->pairs[1 - i] = (struct gpui_gpu_pair){GPUI_PATH_SYSTEM, between_gpus, 0};
        machine->nodes[i] = (struct gpui_numa_node){.cores = gpu->cores, .present = 1};
    }
    described = trace;
    gpui_machine_pack(machine, store);
    free(machine);
}
