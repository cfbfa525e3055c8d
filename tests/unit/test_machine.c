// A machine comes out of a trace as it went in, and damaged parts stay within its limits.
#include <string.h>

#include "common/format/machine.h"
#include "tests/unit/support/unit.h"

static struct part {
    struct gpui_name name;
    struct gpui_bytes tail;
} parts[1 + GPUI_MAX_NODES + GPUI_MAX_GPUS];
static size_t part_count;

// In a block of just that size, so that the sanitizer sees a read beyond it.
static struct gpui_bytes copy_of(const void *data, size_t size) {
    return (struct gpui_bytes){
        memcpy(unit_defer(free, gpui_allocate(1, gpui_max(1, size))), data, size), size};
}

static void store(struct gpui_name name, struct gpui_bytes tail) {
    assert_in_range(tail.size, 1, GPUI_MACHINE_PART_BYTES);
    assert_true(part_count < GPUI_COUNT_OF(parts));
    parts[part_count++] = (struct part){name, copy_of(tail.data, tail.size)};
}

static struct gpui_machine *new_machine(void) {
    return unit_defer(free, gpui_allocate(1, sizeof(struct gpui_machine)));
}

static void fill_gpu(struct gpui_machine_gpu *gpu, const cpu_set_t *cores, uint64_t index) {
    *gpu = (struct gpui_machine_gpu){.cores = *cores,
                                     .nodes = UINT64_MAX,
                                     .address = index + 1,
                                     .link_generation = 5,
                                     .link_width = 8,
                                     .highest_link_width = 16,
                                     .integrated = 1,
                                     .host_bridge = 3};
    gpui_format_uuid((const uint8_t[GPUI_UUID_BYTES]){(uint8_t)index}, gpu->uuid);
    memset(gpu->model, 'm', sizeof gpu->model - 1);
    for (size_t i = 0; i < GPUI_MAX_BRIDGES; i++) {
        gpu->bridges[i] = UINT64_MAX - i;
    }
    for (size_t i = 0; i < GPUI_MAX_GPUS; i++) {
        gpu->pairs[i] = (struct gpui_gpu_pair){(i + index) % GPUI_PATHS, i % 3, i};
    }
}

// Leaves its parts in `parts`; the last is a GPU's.
static struct gpui_machine *pack_largest_machine(void) {
    struct gpui_machine *machine = new_machine();
    machine->sources = GPUI_FROM_NVML | GPUI_FROM_HWLOC;
    machine->packages = 8;
    machine->cores = 512;
    machine->hardware_threads = 1024;
    cpu_set_t cores;
    CPU_ZERO(&cores);
    for (size_t core = 1; core < CPU_SETSIZE; core += 2) {
        CPU_SET(core, &cores);
    }
    for (uint64_t node = 1; node < GPUI_MAX_NODES; node += 2) {
        machine->nodes[node] = (struct gpui_numa_node){cores, 1, node / 8 + 1, node << 36};
    }
    for (; machine->gpu_count < GPUI_MAX_GPUS; machine->gpu_count++) {
        fill_gpu(&machine->gpus[machine->gpu_count], &cores, machine->gpu_count);
    }
    part_count = 0;
    gpui_machine_pack(machine, store);
    return machine;
}

TEST(the_largest_machine_unpacks_the_same_in_any_order) {
    const struct gpui_machine *machine = pack_largest_machine();
    struct gpui_machine *found = new_machine();
    for (size_t i = part_count; i-- > 0;) {
        gpui_machine_unpack(found, parts[i].name, parts[i].tail);
    }
    assert_memory_equal(found, machine, sizeof *machine);
}

TEST(a_cut_part_gives_what_is_whole_and_zero_for_the_rest) {
    const struct gpui_machine_gpu *whole = &pack_largest_machine()->gpus[GPUI_MAX_GPUS - 1];
    struct part part = parts[part_count - 1];
    struct gpui_machine *found = new_machine();
    struct gpui_machine_gpu *gpu = &found->gpus[GPUI_MAX_GPUS - 1];
    for (size_t size = 0; size < part.tail.size; size++) {
        *gpu = (struct gpui_machine_gpu){0};
        gpui_machine_unpack(found, part.name, copy_of(part.tail.data, size));
        assert_int_equal(strncmp(gpu->uuid, whole->uuid, strlen(gpu->uuid)), 0);
        assert_true(!gpu->address || gpu->address == whole->address);
        assert_true(!gpu->bridges[0] || gpu->bridges[0] == whole->bridges[0]);
        assert_int_equal(gpu->pairs[GPUI_MAX_GPUS - 1].nvlinks, 0);
    }
}

TEST(parts_beyond_the_limits_or_of_a_later_version_are_left_out) {
    pack_largest_machine();
    struct part node = parts[1];
    struct part gpu = parts[part_count - 1];
    struct gpui_machine *found = new_machine();
    gpui_machine_unpack(found, (struct gpui_name){GPUI_MAX_NODES, node.name.detail, 0}, node.tail);
    gpui_machine_unpack(found, (struct gpui_name){GPUI_MAX_GPUS, gpu.name.detail, 0}, gpu.tail);
    gpui_machine_unpack(found, (struct gpui_name){UINT64_MAX, gpu.name.detail, 0}, gpu.tail);
    gpui_machine_unpack(found, (struct gpui_name){0, UINT8_MAX, 0}, gpu.tail);
    assert_memory_equal(found, new_machine(), sizeof *found);
}

TEST(oversized_members_are_cut_to_fit) {
    pack_largest_machine();
    // Every length and every number is then 127.
    uint8_t tail[GPUI_MACHINE_PART_BYTES];
    memset(tail, INT8_MAX, sizeof tail);
    struct gpui_machine *found = new_machine();
    gpui_machine_unpack(found, parts[part_count - 1].name, copy_of(tail, sizeof tail));
    const struct gpui_machine_gpu *gpu = &found->gpus[GPUI_MAX_GPUS - 1];
    assert_int_equal(strlen(gpu->uuid), sizeof gpu->uuid - 1);
    assert_int_equal(strlen(gpu->model), sizeof gpu->model - 1);
    assert_int_equal(CPU_COUNT(&gpu->cores), 0);
    assert_int_equal(gpu->address, INT8_MAX);
    assert_int_equal(gpu->pairs[0].path, GPUI_PATH_UNKNOWN);
}

TEST(a_gpu_is_found_by_its_uuid_before_its_address) {
    const struct gpui_machine *machine = pack_largest_machine();
    assert_int_equal(gpui_machine_find_gpu(machine, "GPU-05000000-0000-0000-0000-000000000000", 1),
                     5);
    assert_int_equal(gpui_machine_find_gpu(machine, "an instance's", 3), 2);
    assert_int_equal(gpui_machine_find_gpu(machine, "", 0), -1);
}
