#include "common/format/machine.h"

#include <stdio.h>
#include <string.h>

#include "common/system/cores.h"

// A record's `detail`. Its `id` is the number of the node or the index of the GPU.
enum part {
    PART_HOST,
    PART_NODE,
    PART_GPU,
};

// One walk over a part's members both writes and reads it. Later versions only append members.
struct walk {
    uint8_t *out; // NULL: it reads
    struct gpui_bytes bytes;
};

static void number(struct walk *walk, uint64_t *value) {
    if (walk->out) {
        walk->bytes.size += gpui_varint_put(walk->out + walk->bytes.size, *value);
    } else if (!gpui_varint_take(&walk->bytes, value)) {
        *value = 0;
    }
}

static void text(struct walk *walk, char *value, size_t size) {
    uint64_t length = walk->out ? strnlen(value, size - 1) : 0;
    number(walk, &length);
    if (walk->out) {
        memcpy(walk->out + walk->bytes.size, value, length);
        walk->bytes.size += length;
        return;
    }
    length = length < walk->bytes.size ? length : walk->bytes.size;
    snprintf(value, size, "%.*s", (int)length, (const char *)walk->bytes.data);
    walk->bytes = (struct gpui_bytes){walk->bytes.data + length, walk->bytes.size - length};
}

static void cores(struct walk *walk, cpu_set_t *set) {
    char list[GPUI_CORE_LIST_BYTES];
    gpui_format_cores(set, list, sizeof list);
    text(walk, list, sizeof list);
    *set = gpui_parse_cores(list);
}

static void walk_host(struct walk *walk, struct gpui_machine *machine) {
    number(walk, &machine->sources);
    number(walk, &machine->packages);
    number(walk, &machine->cores);
    number(walk, &machine->hardware_threads);
}

static void walk_node(struct walk *walk, struct gpui_numa_node *node) {
    node->present = 1;
    cores(walk, &node->cores);
    number(walk, &node->package);
    number(walk, &node->memory_bytes);
}

static void walk_gpu(struct walk *walk, struct gpui_machine_gpu *gpu) {
    text(walk, gpu->uuid, sizeof gpu->uuid);
    text(walk, gpu->model, sizeof gpu->model);
    cores(walk, &gpu->cores);
    uint64_t *members[] = {&gpu->nodes,
                           &gpu->address,
                           &gpu->link_generation,
                           &gpu->link_width,
                           &gpu->highest_link_width,
                           &gpu->integrated,
                           &gpu->host_bridge};
    for (size_t i = 0; i < sizeof members / sizeof *members; i++) {
        number(walk, members[i]);
    }
    for (size_t i = 0; i < GPUI_MAX_BRIDGES; i++) {
        number(walk, &gpu->bridges[i]);
    }
    for (struct gpui_gpu_pair *pair = gpu->pairs; pair < gpu->pairs + GPUI_MAX_GPUS; pair++) {
        number(walk, &pair->path);
        number(walk, &pair->peer_access);
        number(walk, &pair->nvlinks);
        pair->path = pair->path < GPUI_PATHS ? pair->path : GPUI_PATH_UNKNOWN;
    }
}

void gpui_machine_pack(struct gpui_machine *machine,
                       void (*store)(struct gpui_name name, struct gpui_bytes tail)) {
    uint8_t tail[GPUI_MACHINE_PART_BYTES];
    struct walk walk = {tail, {tail, 0}};
    walk_host(&walk, machine);
    store((struct gpui_name){.detail = PART_HOST}, walk.bytes);
    for (uint64_t node = 0; node < GPUI_MAX_NODES; node++) {
        if (machine->nodes[node].present) {
            walk.bytes.size = 0;
            walk_node(&walk, &machine->nodes[node]);
            store((struct gpui_name){.id = node, .detail = PART_NODE}, walk.bytes);
        }
    }
    for (uint64_t gpu = 0; gpu < machine->gpu_count; gpu++) {
        walk.bytes.size = 0;
        walk_gpu(&walk, &machine->gpus[gpu]);
        store((struct gpui_name){.id = gpu, .detail = PART_GPU}, walk.bytes);
    }
}

void gpui_machine_unpack(struct gpui_machine *machine, struct gpui_name name,
                         struct gpui_bytes tail) {
    struct walk walk = {.bytes = tail};
    if (name.detail == PART_HOST) {
        walk_host(&walk, machine);
    } else if (name.detail == PART_NODE && name.id < GPUI_MAX_NODES) {
        walk_node(&walk, &machine->nodes[name.id]);
    } else if (name.detail == PART_GPU && name.id < GPUI_MAX_GPUS) {
        walk_gpu(&walk, &machine->gpus[name.id]);
        machine->gpu_count = name.id < machine->gpu_count ? machine->gpu_count : name.id + 1;
    }
}

int gpui_machine_find_gpu(const struct gpui_machine *machine, const char *uuid, uint64_t address) {
    int at_address = -1;
    for (int i = 0; (uint64_t)i < machine->gpu_count; i++) {
        if (uuid[0] && strcmp(machine->gpus[i].uuid, uuid) == 0) {
            return i;
        }
        at_address = address && machine->gpus[i].address == address ? i : at_address;
    }
    return at_address; // an instance under MIG has a UUID of its own, and its card's address
}

void gpui_format_uuid(const uint8_t *bytes, char text[48]) {
    char *out = stpcpy(text, "GPU");
    for (int i = 0; i < GPUI_UUID_BYTES; i++) {
        bool starts_group = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;
        out += snprintf(out, sizeof "-ff", "%s%02x", starts_group ? "-" : "", bytes[i]);
    }
}
