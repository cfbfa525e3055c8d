/* A loop whose data goes to the GPU and back each step, in pinned, pageable or managed memory. */
#include "tests/cases/case.h"

enum {
    BLOCKS = 4096
};

enum {
    PINNED,
    PAGEABLE,
    MANAGED,
    RESIDENT /* managed memory that the host touches only at the start */
};

static uint64_t steps = 100, size_bytes = 16 * CASE_MIB, kernel_us = 1000, memory = PAGEABLE;

struct loop {
    struct case_gpu gpu;
    CUfunction kernel;
    CUdeviceptr data;
    void *on_host;
};

/* The faults of the GPU are part of the kernel's time. */
struct account {
    uint64_t copy_ns, touch_ns, kernel_ns;
};

static void step(struct loop *loop, struct account *account) {
    CUstream stream = loop->gpu.stream;
    uint64_t mark_ns = sim_now_ns();
    if (loop->on_host) {
        CHECK(cuMemcpyHtoDAsync_v2(loop->data, loop->on_host, size_bytes, stream));
        CHECK(cuStreamSynchronize(stream));
        account->copy_ns += case_lap_ns(&mark_ns);
    }
    case_launch(loop->kernel, stream, BLOCKS, kernel_us * 1000, &loop->data);
    CHECK(cuStreamSynchronize(stream));
    account->kernel_ns += case_lap_ns(&mark_ns);
    if (loop->on_host) {
        CHECK(cuMemcpyDtoHAsync_v2(loop->on_host, loop->data, size_bytes, stream));
        CHECK(cuStreamSynchronize(stream));
        account->copy_ns += case_lap_ns(&mark_ns);
    } else if (memory == MANAGED) {
        CHECK(sim_touch_managed(loop->data));
        account->touch_ns += case_lap_ns(&mark_ns);
    }
}

int main(int argc, char **argv) {
    static const struct case_option options[] = {
        {"steps", &steps, NULL},
        {"bytes", &size_bytes, NULL},
        {"kernel-us", &kernel_us, NULL},
        {"memory", &memory, "pinned|pageable|managed|resident"},
        {0},
    };
    case_parse(options, argc, argv);
    struct loop loop = {.gpu = case_open_gpu(0, "scale: 8")};
    loop.kernel = case_function(&loop.gpu, "scale");
    if (memory >= MANAGED) {
        CHECK(cuMemAllocManaged(&loop.data, size_bytes, CU_MEM_ATTACH_GLOBAL));
        CHECK(sim_touch_managed(loop.data));
    } else {
        loop.data = case_device_buffer(size_bytes);
        loop.on_host = case_host_buffer(size_bytes, memory == PINNED);
    }

    struct account warm_up = {0}, account = {0};
    for (uint64_t i = 0; i < CASE_WARM_UP_STEPS + steps; i++) {
        step(&loop, i < CASE_WARM_UP_STEPS ? &warm_up : &account);
    }
    case_begin_account(steps);
    case_count("bytes", size_bytes);
    case_seconds("step", account.copy_ns + account.touch_ns + account.kernel_ns, steps);
    case_seconds("copy", account.copy_ns, steps);
    case_seconds("touch", account.touch_ns, steps);
    case_seconds("kernel", account.kernel_ns, steps);
    case_end_account();
    case_free_host_buffer(loop.on_host, memory == PINNED);
    CHECK(cuMemFree_v2(loop.data));
    return 0;
}
