// Makes every kind of call from many threads that come and go, for ThreadSanitizer to watch.
#include <pthread.h>

#include "tests/e2e/programs/program.h"
#include "tests/sim/nvtx.h"

enum {
    THREADS = 12,
    STEPS_PER_THREAD = 40,
    KERNELS = 25,
    BUFFER_BYTES = 8192,
};

static uint64_t launches;
static nvtxRangeId_t handed_on;

static void step(struct gpu *gpu, int number) {
    char name[32];
    snprintf(name, sizeof name, "kernel_%d", number);
    nvtxRangePushA(name);
    nvtxRangeEnd(__atomic_exchange_n(&handed_on, nvtxRangeStartA("handed on"), __ATOMIC_RELAXED));
    CHECK(cuModuleGetFunction(&gpu->kernel, gpu->module, name));
    void *host = NULL;
    CUdeviceptr device = 0;
    CHECK(cuMemHostAlloc(&host, BUFFER_BYTES, 0));
    CHECK(cuMemAllocManaged(&device, BUFFER_BYTES, 1));
    CHECK(cuMemcpyDtoHAsync_v2(host, device, BUFFER_BYTES, gpu->stream));
    for (int i = 0; i < KERNELS; i++) {
        launch(gpu, 1000);
    }
    __atomic_fetch_add(&launches, KERNELS, __ATOMIC_RELAXED);
    while (cuStreamQuery(gpu->stream) == CUDA_ERROR_NOT_READY) {
    }
    REQUIRE(cuMemFree_v2(1) != CUDA_SUCCESS);
    CHECK(cuMemFree_v2(device));
    CHECK(cuMemFreeHost(host));
    nvtxRangePop();
}

static void *work(void *index) {
    nvtxRangePushA("left open");
    struct gpu gpu = open_gpu((int)((uintptr_t)index % 2));
    CUgraph graph = NULL;
    for (int number = 0; number < STEPS_PER_THREAD; number++) {
        step(&gpu, number);
    }
    CHECK(cuStreamBeginCapture_v2(gpu.stream, 0));
    CHECK(cuStreamEndCapture(gpu.stream, &graph));
    CHECK(cuModuleUnload(gpu.module));
    return NULL;
}

// Even the first call is made by several threads at once.
static void run_threads(const char *least_launches) {
    uint64_t end_ns = sim_now_ns() + 2000 * MS;
    while (sim_now_ns() < end_ns || launches < strtoull(least_launches, NULL, 10)) {
        pthread_t threads[THREADS];
        for (uintptr_t i = 0; i < THREADS; i++) {
            CHECK(pthread_create(&threads[i], NULL, work, (void *)i));
        }
        for (int i = 0; i < THREADS; i++) {
            CHECK(pthread_join(threads[i], NULL));
        }
    }
    FACT("launches", launches);
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {{"run", run_threads}, {0}};
    return run_scenario(scenarios, argc, argv);
}
