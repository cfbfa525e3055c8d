// Makes each kind of call through the symbols that it is linked to.
#include <errno.h>
#include <pthread.h>
#include <sys/syscall.h>

#include "tests/e2e/programs/program.h"

#define ADDRESS(pointer) ((CUdeviceptr)(uintptr_t)(pointer))

enum {
    BUFFER_BYTES = 4096,
    THREADS = 4,
    LAUNCHES_PER_THREAD = 3000,
};

static CUdeviceptr device_buffer(void) {
    CUdeviceptr buffer = 0;
    CHECK(cuMemAlloc_v2(&buffer, BUFFER_BYTES));
    return buffer;
}

// Each copy has a size of its own.
static void copies(const char *unused) {
    (void)unused;
    static char pageable[BUFFER_BYTES];
    struct gpu far_gpu = open_gpu(1);
    CUdeviceptr far = device_buffer();
    struct gpu gpu = open_gpu(0);
    CUdeviceptr a = device_buffer(), b = device_buffer(), managed = 0;
    void *pinned = NULL;
    CHECK(cuMemHostAlloc(&pinned, BUFFER_BYTES, 0));
    CHECK(cuMemAllocManaged(&managed, BUFFER_BYTES, 1));
    FACT("stream", (uintptr_t)gpu.stream);

    CHECK(cuMemcpyHtoD_v2(a, pageable, 101));
    CHECK(cuMemcpyDtoH_v2(pinned, a, 102));
    CHECK(cuMemcpyDtoD_v2(b, a, 103));
    CHECK(cuMemcpy(managed, ADDRESS(pageable), 104));
    CHECK(cuMemcpyPeer(far, far_gpu.context, a, gpu.context, 105));
    CHECK(cuMemcpyHtoDAsync_v2(a, pinned, 106, gpu.stream));
    CHECK(cuMemcpyDtoHAsync_v2(pageable, a, 107, gpu.stream));
    CHECK(cuMemcpyDtoDAsync_v2(b, a, 108, NULL));
    CHECK(cuMemcpyAsync(ADDRESS(pinned), a, 109, gpu.stream));
    CHECK(cuMemcpyPeerAsync(far, far_gpu.context, a, gpu.context, 110, gpu.stream));

    CUDA_MEMCPY2D plane = {.srcMemoryType = CU_MEMORYTYPE_HOST,
                           .srcHost = pageable,
                           .srcPitch = 32,
                           .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                           .dstDevice = a,
                           .dstPitch = 64,
                           .WidthInBytes = 17,
                           .Height = 3};
    CHECK(cuMemcpy2D_v2(&plane));
    plane.srcMemoryType = CU_MEMORYTYPE_UNIFIED;
    plane.srcDevice = managed;
    CHECK(cuMemcpy2DAsync_v2(&plane, gpu.stream));
    CUDA_MEMCPY3D box = {.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                         .srcDevice = a,
                         .srcPitch = 32,
                         .srcHeight = 8,
                         .dstMemoryType = CU_MEMORYTYPE_HOST,
                         .dstHost = pinned,
                         .dstPitch = 64,
                         .dstHeight = 4,
                         .WidthInBytes = 19,
                         .Height = 3,
                         .Depth = 5};
    CHECK(cuMemcpy3D_v2(&box));
    box.dstHost = pageable;
    CHECK(cuMemcpy3DAsync_v2(&box, gpu.stream));

    CHECK(cuMemsetD8_v2(a, 1, 111));
    CHECK(cuMemsetD2D16_v2(a, 64, 1, 7, 9));
    CHECK(cuMemsetD32Async(a, 1, 113, gpu.stream));

    CUdeviceptr destinations[] = {a, b}, sources[] = {ADDRESS(pinned), ADDRESS(pageable)};
    size_t sizes[] = {200, 30};
    CHECK(cuMemcpyBatchAsync_v2(destinations, sources, sizes, 2, NULL, NULL, 0, gpu.stream));
    CHECK(cuCtxSynchronize());
}

static void count_run(void *runs) {
    ++*(int *)runs;
}

static void launches(const char *unused) {
    (void)unused;
    struct gpu gpu = open_gpu(0);
    CUdeviceptr sum = device_buffer();
    uint64_t duration_ns = 2 * MS, checksum = 0;
    void *parameters[] = {&duration_ns, &sum};
    CUlaunchConfig config = {8, 9, 10, 11, 12, 1, 14, gpu.stream, NULL, 0};
    int runs = 0;
    FACT("stream", (uintptr_t)gpu.stream);
    FACT("before_ns", sim_now_ns());
    CHECK(cuLaunchKernel(gpu.kernel, 1, 2, 3, 4, 5, 6, 7, gpu.stream, parameters, NULL));
    CHECK(cuLaunchKernelEx(&config, gpu.kernel, parameters, NULL));
    CHECK(cuLaunchCooperativeKernel(gpu.kernel, 15, 16, 17, 18, 19, 2, 21, NULL, parameters));
    CHECK(cuLaunchHostFunc(gpu.stream, count_run, &runs));
    CHECK(cuCtxSynchronize());
    FACT("after_ns", sim_now_ns());
    CHECK(cuMemcpyDtoH_v2(&checksum, sum, sizeof checksum));
    FACT("checksum", checksum);
    FACT("host_function_runs", runs);
}

static void syncs(const char *unused) {
    (void)unused;
    struct gpu gpu = open_gpu(0);
    CUevent event;
    CHECK(cuEventCreate(&event, 0));
    FACT("stream", (uintptr_t)gpu.stream);
    FACT("event", (uintptr_t)event);
    launch(&gpu, 20 * MS);
    CHECK(cuEventRecord(event, gpu.stream));
    CHECK(cuStreamWaitEvent(NULL, event, 0));
    uint64_t before_ns = sim_now_ns();
    CHECK(cuEventSynchronize(event));
    FACT("after_ns", sim_now_ns());
    FACT("before_ns", before_ns);
    CHECK(cuStreamSynchronize(gpu.stream));
    CHECK(cuCtxSynchronize());
    CHECK(cuCtxSynchronize_v2(gpu.context));
    CHECK(cuEventQuery(event));
    CHECK(cuStreamQuery(gpu.stream));
}

static void allocations(const char *unused) {
    (void)unused;
    static char registered[BUFFER_BYTES];
    struct gpu gpu = open_gpu(0);
    CUdeviceptr plain = 0, managed = 0, pitched = 0, pooled = 0;
    void *pinned = NULL;
    size_t pitch = 0;
    CHECK(cuMemAlloc_v2(&plain, 1001));
    CHECK(cuMemAllocManaged(&managed, 1002, 1));
    CHECK(cuMemAllocPitch_v2(&pitched, &pitch, 512, 3, 4));
    CHECK(cuMemAllocAsync(&pooled, 1003, gpu.stream));
    CHECK(cuMemHostAlloc(&pinned, 1004, 0));
    CHECK(cuMemHostRegister_v2(registered, 1005, 0));
    FACT("plain", plain);
    FACT("managed", managed);
    FACT("pitched", pitched);
    FACT("pooled", pooled);
    FACT("pinned", (uintptr_t)pinned);
    FACT("registered", (uintptr_t)registered);
    FACT("stream", (uintptr_t)gpu.stream);
    FACT("module", (uintptr_t)gpu.module);
    FACT("kernel", (uintptr_t)gpu.kernel);
    CHECK(cuMemHostUnregister(registered));
    CHECK(cuMemFreeHost(pinned));
    CHECK(cuMemFreeAsync(pooled, gpu.stream));
    CHECK(cuMemFree_v2(plain));
    CHECK(cuModuleUnload(gpu.module));
}

static void print_outcome(const char *name, CUresult result) {
    int error = errno;
    printf("%s %d\n%s_errno %d\n", name, (int)result, name, error);
}

#define TRY(name, call) (errno = EDOM, print_outcome(name, call))

static void start(const char *unused) {
    (void)unused;
    TRY("init", cuInit(0));
}

static void failures(const char *unused) {
    (void)unused;
    // The driver refuses these calls before it looks here, and so must the library.
    void *unreadable = (void *)8;
    void *parameters[] = {NULL, NULL};
    CUdeviceptr buffer = 0;
    TRY("too_early", cuMemcpy2D_v2(unreadable));
    TRY("init", cuInit(0));
    struct gpu gpu = open_gpu(0);
    TRY("too_large", cuMemAlloc_v2(&buffer, (size_t)1 << 50));
    TRY("no_size", cuMemAlloc_v2(unreadable, 0));
    TRY("no_kernel", cuLaunchKernelEx(unreadable, NULL, NULL, NULL));
    TRY("extra", cuLaunchKernel(gpu.kernel, 1, 1, 1, 1, 1, 1, 0, NULL, parameters, parameters));
    TRY("no_event", cuEventSynchronize(NULL));
    TRY("good", cuLaunchKernel(gpu.kernel, 1, 1, 1, 1, 1, 1, 0, NULL, parameters, NULL));
    TRY("sync", cuCtxSynchronize());
}

static void polling(const char *unused) {
    (void)unused;
    struct gpu gpu = open_gpu(0);
    CUevent event;
    CHECK(cuEventCreate(&event, 0));
    uint64_t polls = 1;
    launch(&gpu, 30 * MS);
    for (; cuStreamQuery(gpu.stream) == CUDA_ERROR_NOT_READY; polls++) {
    }
    FACT("stream_polls", polls);
    launch(&gpu, 30 * MS);
    CHECK(cuEventRecord(event, gpu.stream));
    for (polls = 1; cuEventQuery(event) == CUDA_ERROR_NOT_READY; polls++) {
    }
    FACT("event_polls", polls);
}

static void occasional_polls(const char *unused) {
    (void)unused;
    struct gpu gpu = open_gpu(0);
    launch(&gpu, 600000 * MS);
    for (int i = 0; i < 3; i++) {
        sim_sleep_until(sim_now_ns() + 70 * MS);
        REQUIRE(cuStreamQuery(gpu.stream) == CUDA_ERROR_NOT_READY);
    }
}

static void graph(const char *unused) {
    (void)unused;
    struct gpu gpu = open_gpu(0), other = gpu;
    CUdeviceptr buffer = device_buffer();
    CUgraph captured;
    CUgraphExec executable;
    CHECK(cuStreamCreate(&other.stream, CU_STREAM_NON_BLOCKING));
    CHECK(cuStreamBeginCapture_v2(gpu.stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    launch(&gpu, MS);
    launch(&other, MS);
    CHECK(cuMemsetD32Async(buffer, 0, 4, gpu.stream));
    launch(&gpu, MS);
    CHECK(cuStreamEndCapture(gpu.stream, &captured));
    CHECK(cuGraphInstantiateWithFlags(&executable, captured, 0));
    FACT("graph", (uintptr_t)executable);
    for (int i = 0; i < 3; i++) {
        CHECK(cuGraphLaunch(executable, gpu.stream));
    }
    launch(&gpu, MS);
    CHECK(cuCtxSynchronize());
}

static void rarer(const char *unused) {
    (void)unused;
    struct gpu gpu = open_gpu(0);
    CUgraph captured;
    CUgraphExec executable;
    CUevent event;
    CUdeviceptr buffers[] = {device_buffer(), device_buffer()};
    size_t sizes[] = {100, 200};
    CHECK(cuGreenCtxStreamCreate(&gpu.stream, gpu.context, CU_STREAM_NON_BLOCKING, 0));
    CHECK(cuStreamBeginCapture_v2(gpu.stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    CHECK(cuStreamEndCapture(gpu.stream, &captured));
    CHECK(cuGraphInstantiate_v2(&executable, captured, NULL, NULL, 0));
    CHECK(cuGraphUpload(executable, gpu.stream));
    CHECK(cuEventCreate(&event, 0));
    CHECK(cuGreenCtxRecordEvent(gpu.context, event));
    CHECK(cuGreenCtxWaitEvent(gpu.context, event));
    CHECK(cuMemPrefetchBatchAsync(buffers, sizes, 2, NULL, NULL, 0, 0, gpu.stream));
    CHECK(cuMemBatchDecompressAsync(NULL, 0, 0, NULL, gpu.stream));
    FACT("graph", (uintptr_t)executable);
    FACT("event", (uintptr_t)event);
    FACT("stream", (uintptr_t)gpu.stream);
}

static void reused_handle(const char *unused) {
    (void)unused;
    struct gpu gpu = open_gpu(0);
    CUfunction first = gpu.kernel;
    launch_and_wait(&gpu, 2);
    CHECK(cuModuleUnload(gpu.module));
    CHECK(cuModuleLoadData(&gpu.module, "image"));
    CHECK(cuModuleGetFunction(&gpu.kernel, gpu.module, "successor"));
    REQUIRE(gpu.kernel == first);
    launch_and_wait(&gpu, 2);
}

static void *launch_from_thread(void *shared) {
    struct gpu gpu = *(const struct gpu *)shared;
    CHECK(cuCtxSetCurrent(gpu.context));
    CHECK(cuStreamCreate(&gpu.stream, CU_STREAM_NON_BLOCKING));
    printf("%d %" PRIuPTR "\n", (int)syscall(SYS_gettid), (uintptr_t)gpu.stream);
    launch_and_wait(&gpu, LAUNCHES_PER_THREAD);
    return NULL;
}

// In two rounds, so that the later threads take over what the earlier ones left.
static void threads(const char *unused) {
    (void)unused;
    struct gpu gpu = open_gpu(0);
    for (int round = 0; round < 2; round++) {
        pthread_t started[THREADS];
        for (int i = 0; i < THREADS; i++) {
            CHECK(pthread_create(&started[i], NULL, launch_from_thread, &gpu));
        }
        for (int i = 0; i < THREADS; i++) {
            CHECK(pthread_join(started[i], NULL));
        }
    }
}

static void devices(const char *unused) {
    (void)unused;
    int count = 0;
    CHECK(cuInit(0));
    CHECK(cuDeviceGetCount(&count));
    for (int ordinal = 0; ordinal < count; ordinal++) {
        struct gpu gpu = open_gpu(ordinal);
        launch_and_wait(&gpu, 1);
    }
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {
        {"copies", copies},
        {"launches", launches},
        {"syncs", syncs},
        {"allocations", allocations},
        {"start", start},
        {"failures", failures},
        {"polling", polling},
        {"occasional-polls", occasional_polls},
        {"graph", graph},
        {"rarer", rarer},
        {"reused-handle", reused_handle},
        {"threads", threads},
        {"devices", devices},
        {0},
    };
    return run_scenario(scenarios, argc, argv);
}
