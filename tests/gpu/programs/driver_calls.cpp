// Uses the driver alone, so that any CUPTI can follow it. The first argument names the scenario.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cuda.h>
#include <dlfcn.h>
#include <initializer_list>
#include <pthread.h>

extern "C" int gpui_api_find(const char *name);
extern "C" int gpui_api_choose(const char *base_name, int cuda_version, uint64_t flags);

#define CHECK(call)                                                                                \
    if (int result = (call)) {                                                                     \
        fprintf(stderr, "line %d: error %d\n", __LINE__, result);                                  \
        exit(1);                                                                                   \
    }

static const size_t WORDS = 1 << 16, BYTES = WORDS * 4;
static const char ADD_ONE[] = ".version 7.0\n.target sm_52\n.address_size 64\n"
                              ".visible .entry add_one(.param .u64 word) {\n"
                              ".reg .u64 p; ld.param.u64 p, [word]; red.add.u32 [p], 1; ret; }";

static CUcontext context;
static CUfunction add_one;
static CUstream stream;
static CUdeviceptr first, second;
static unsigned *host;

static void open_gpu() {
    CUmodule module;
    CHECK(cuInit(0));
    CHECK(cuDevicePrimaryCtxRetain(&context, 0));
    CHECK(cuCtxSetCurrent(context));
    CHECK(cuModuleLoadData(&module, ADD_ONE));
    CHECK(cuModuleGetFunction(&add_one, module, "add_one"));
    CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    CHECK(cuMemAlloc(&first, BYTES));
    CHECK(cuMemAlloc(&second, BYTES));
    CHECK(cuMemAllocHost((void **)&host, BYTES));
}

static void launch(CUstream on) {
    void *arguments[] = {&first};
    CHECK(cuLaunchKernel(add_one, 1, 1, 1, 1, 1, 1, 0, on, arguments, nullptr));
}

static CUgraph capture(bool with_kernel) {
    CUgraph graph;
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    CHECK(cuMemcpyHtoDAsync(second, host, BYTES, stream));
    CHECK(cuMemsetD32Async(first, 41, WORDS, stream));
    if (with_kernel) {
        launch(stream);
    }
    CHECK(cuMemcpyDtoDAsync(second, first, BYTES, stream));
    CHECK(cuMemcpyDtoHAsync(host, second, BYTES, stream));
    CHECK(cuStreamEndCapture(stream, &graph));
    return graph;
}

// 20 graphs of copies and a memset, half of them with a kernel, each launched 50 times.
static void graphs() {
    open_gpu();
    unsigned sum = 0;
    for (int round = 0; round < 20; round++) {
        CUgraph graph = capture(round % 2);
        CUgraphExec executable;
        CHECK(cuGraphInstantiateWithFlags(&executable, graph, 0));
        CHECK(cuGraphDestroy(graph));
        for (int i = 0; i < 50; i++) {
            CHECK(cuGraphLaunch(executable, stream));
        }
        CHECK(cuGraphExecDestroy(executable));
        CHECK(cuStreamSynchronize(stream));
        sum += host[0];
    }
    printf("%u\n", sum);
}

static void graph_calls() {
    int (*instantiate)(CUgraphExec *, CUgraph, CUgraphNode *, char *, size_t) = nullptr;
    CUgraphExec executable;
    CUgraphExecUpdateResultInfo update;
    CHECK(cuGetProcAddress("cuGraphInstantiate", (void **)&instantiate, 11000, 0, nullptr));
    CHECK(instantiate(&executable, capture(true), nullptr, nullptr, 0));
    CHECK(cuGraphExecUpdate(executable, capture(true), &update));
    CHECK(cuGraphUpload(executable, stream));
    CHECK(cuGraphLaunch(executable, stream));
    CHECK(cuStreamSynchronize(stream));
}

static void green_calls() {
    CUdevResource all;
    CUdevResourceDesc description;
    CUgreenCtx green;
    CUstream own;
    CUevent event;
    CHECK(cuDeviceGetDevResource(0, &all, CU_DEV_RESOURCE_TYPE_SM));
    CHECK(cuDevResourceGenerateDesc(&description, &all, 1));
    CHECK(cuGreenCtxCreate(&green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM));
    CHECK(cuGreenCtxStreamCreate(&own, green, CU_STREAM_NON_BLOCKING, 0));
    CHECK(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
    launch(own);
    CHECK(cuGreenCtxRecordEvent(green, event));
    CHECK(cuGreenCtxWaitEvent(green, event));
    CHECK(cuStreamSynchronize(own));
    CHECK(cuStreamDestroy(own));
    CHECK(cuGreenCtxDestroy(green));
}

// Not every GPU has these, so their results are printed.
static void batch_calls() {
    CUdeviceptr ranges[2];
    size_t sizes[] = {BYTES, BYTES}, start = 0;
    CUmemLocation device = {CU_MEM_LOCATION_TYPE_DEVICE, 0};
    CUmemDecompressParams nothing = {};
    for (CUdeviceptr &range : ranges) {
        CHECK(cuMemAllocManaged(&range, BYTES, CU_MEM_ATTACH_GLOBAL));
    }
    printf("%d ", cuMemPrefetchBatchAsync(ranges, sizes, 2, &device, &start, 1, 0, stream));
    printf("%d ", cuMemDiscardBatchAsync(ranges, sizes, 2, 0, stream));
    printf("%d ",
           cuMemDiscardAndPrefetchBatchAsync(ranges, sizes, 2, &device, &start, 1, 0, stream));
    printf("%d ", cuMemBatchDecompressAsync(&nothing, 1, 0, &start, stream));
    CHECK(cuStreamSynchronize(stream));
}

static void rarer() {
    open_gpu();
    graph_calls();
    green_calls();
    batch_calls();
    CHECK(cuMemcpyDtoH(host, first, 4));
    printf("%u\n", host[0]);
}

// The variant that the library would choose behind WSL2's shim, against the one that the driver
// gives. Prints each difference, and the number of look-ups compared.
static void variants(int count, char **bases) {
    int driver_version = 0, compared = 0;
    CHECK(cuDriverGetVersion(&driver_version));
    for (int i = 0; i < count; i++) {
        for (int version = 2000; version <= driver_version; version += 10) {
            for (uint64_t flags : {0, 1, 2}) {
                void *function = nullptr;
                Dl_info given;
                int chosen = gpui_api_choose(bases[i], version, flags);
                cuGetProcAddress(bases[i], &function, version, flags, nullptr);
                if (function && chosen >= 0 && ++compared && dladdr(function, &given) &&
                    (!given.dli_sname || gpui_api_find(given.dli_sname) != chosen)) {
                    printf("%s %d %d: %s\n", bases[i], version, (int)flags, given.dli_sname);
                }
            }
        }
    }
    printf("%d\n", compared);
}

static void *launch_with_little_stack(void *is_first) {
    if (is_first) {
        open_gpu();
    }
    CHECK(cuCtxSetCurrent(context));
    CHECK(cuMemsetD32Async(first, 0, 1, stream));
    for (int i = 0; i < 1000; i++) {
        launch(stream);
    }
    CHECK(cuStreamSynchronize(stream));
    return nullptr;
}

static void small_stack(bool is_first) {
    pthread_attr_t attributes;
    pthread_t thread;
    if (!is_first) {
        open_gpu();
    }
    CHECK(pthread_attr_init(&attributes));
    CHECK(pthread_attr_setstacksize(&attributes, 16 << 10));
    CHECK(pthread_create(&thread, &attributes, launch_with_little_stack, (void *)is_first));
    CHECK(pthread_join(thread, nullptr));
    CHECK(cuCtxSetCurrent(context));
    CHECK(cuMemcpyDtoH(host, first, 4));
    printf("%u\n", host[0]);
}

int main(int argc, char **argv) {
    if (!strcmp(argv[1], "graphs")) {
        graphs();
    } else if (!strcmp(argv[1], "rarer")) {
        rarer();
    } else if (!strcmp(argv[1], "variants")) {
        variants(argc - 2, argv + 2);
    } else {
        small_stack(!strcmp(argv[1], "small-stack-first"));
    }
}
