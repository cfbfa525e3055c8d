// A program with a profiler of its own, which subscribes to CUPTI as PyTorch's does.
#include <dlfcn.h>

#include "tests/e2e/programs/program.h"
#include "tests/sim/cupti_api.h"

static uint64_t records;
static uint64_t last_start_ns;

static void on_call(void *user, uint32_t domain, uint32_t id, const void *data) {
    (void)user, (void)domain, (void)id, (void)data;
}

static void on_request(uint8_t **buffer, size_t *size, size_t *max_count) {
    static _Alignas(8) uint8_t space[16384];
    *buffer = space;
    *size = sizeof space;
    *max_count = 0;
}

static void on_complete(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
                        size_t valid_size) {
    (void)context, (void)stream, (void)size;
    CUpti_Activity *record = NULL;
    while (cuptiActivityGetNextRecord(buffer, valid_size, &record) == CUPTI_SUCCESS) {
        records++;
        last_start_ns = ((const CUpti_ActivityKernel10 *)record)->start;
    }
}

static void start_profiler(const char *lookup) {
    CUpti_SubscriberHandle subscriber;
    __typeof__(cuptiSubscribe) *subscribe = cuptiSubscribe;
    if (strcmp(lookup, "dlsym") == 0) {
        subscribe = AS(cuptiSubscribe, dlsym(dlopen("libcupti.so.13", RTLD_NOW), "cuptiSubscribe"));
    }
    REQUIRE(subscribe != NULL);
    CHECK(subscribe(&subscriber, on_call, NULL));
    CHECK(cuptiActivityRegisterCallbacks(on_request, on_complete));
    CHECK(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
}

static void profile(const struct gpu *gpu) {
    launch_and_wait(gpu, 5);
    CHECK(cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
    FACT("records", records);
}

static void before_cuda(const char *lookup) {
    start_profiler(lookup);
    struct gpu gpu = open_gpu(0);
    profile(&gpu);
}

static void midway(const char *lookup) {
    struct gpu gpu = open_gpu(0);
    launch_and_wait(&gpu, 3);
    start_profiler(lookup);
    profile(&gpu);
}

// Needs no subscription, and CUPTI allows these two calls in either order.
static void enable_first(const char *unused) {
    (void)unused;
    struct gpu gpu = open_gpu(0);
    launch_and_wait(&gpu, 3);
    CHECK(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
    CHECK(cuptiActivityRegisterCallbacks(on_request, on_complete));
    profile(&gpu);
    FACT("last_start_ns", last_start_ns);
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {
        {"before", before_cuda},
        {"midway", midway},
        {"enable-first", enable_first},
        {0},
    };
    return run_scenario(scenarios, argc, argv);
}
