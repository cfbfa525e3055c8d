// Passes host memory to kernels in each way, and makes the calls that set up streams and peers.
#include <sys/mman.h>

#include "tests/e2e/programs/program.h"

enum {
    BUFFER_BYTES = 1 << 16
};

static struct gpu gpu;
static uint64_t duration_ns = 1000;
static CUdeviceptr no_checksum;

static void start(void) {
    gpu = open_gpu(0);
    CHECK(cuModuleLoadData(&gpu.module, "device: 8\nstart: 8\ninside: 8\npast_end: 8\nstruct: 24\n"
                                        "extra: 8\nex: 8\ncooperative: 8\ntwo: 8 8 8\nfreed: 8\n"
                                        "unaligned: 4 4\nalias: 8\nunregistered: 8"));
}

static CUfunction kernel(const char *name) {
    CUfunction function;
    CHECK(cuModuleGetFunction(&function, gpu.module, name));
    return function;
}

static void pass(const char *name, void *first, void *second, void *third) {
    void *parameters[] = {&duration_ns, &no_checksum, first, second, third};
    CHECK(cuLaunchKernel(kernel(name), 1, 1, 1, 1, 1, 1, 0, gpu.stream, parameters, NULL));
}

static void pass_address(const char *name, CUdeviceptr address) {
    pass(name, &address, NULL, NULL);
}

static void pass_by_other_calls(CUdeviceptr address) {
    uint64_t packed[] = {duration_ns, no_checksum, address};
    size_t size_bytes = sizeof packed;
    void *extra[] = {(void *)CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT, packed,
                     (void *)CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT, &size_bytes, NULL};
    CHECK(cuLaunchKernel(kernel("extra"), 1, 1, 1, 1, 1, 1, 0, gpu.stream, NULL, extra));
    void *parameters[] = {&duration_ns, &no_checksum, &address};
    CUlaunchConfig config = {1, 1, 1, 1, 1, 1, 0, gpu.stream, NULL, 0};
    CHECK(cuLaunchKernelEx(&config, kernel("ex"), parameters, NULL));
    CHECK(cuLaunchCooperativeKernel(kernel("cooperative"), 1, 1, 1, 1, 1, 1, 0, gpu.stream,
                                    parameters));
}

static void pinned(const char *unused) {
    (void)unused;
    start();
    CUdeviceptr on_device;
    void *small, *large;
    CHECK(cuMemAlloc_v2(&on_device, BUFFER_BYTES));
    CHECK(cuMemHostAlloc(&small, BUFFER_BYTES, 0));
    CHECK(cuMemHostAlloc(&large, 2 * BUFFER_BYTES, 0));
    CUdeviceptr address = (uintptr_t)small;
    FACT("small", address);
    FACT("large", (uintptr_t)large);
    pass_address("device", on_device);
    pass_address("start", address);
    pass_address("inside", address + BUFFER_BYTES - 1);
    pass("struct", (uint64_t[]){1, on_device, address}, NULL, NULL);
    pass_by_other_calls(address);
    pass("two", &small, &large, &small);
    // Only the first half of each is the argument.
    pass("unaligned", &small, &small, NULL);
    CHECK(cuStreamSynchronize(gpu.stream));
    CHECK(cuMemFreeHost(small));
    pass_address("freed", address);
}

static void registered(const char *unused) {
    (void)unused;
    start();
    CUdeviceptr alias;
    void *host =
        mmap(NULL, BUFFER_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    REQUIRE(host != MAP_FAILED);
    CHECK(cuMemHostRegister_v2(host, BUFFER_BYTES, CU_MEMHOSTREGISTER_DEVICEMAP));
    CHECK(cuMemHostGetDevicePointer_v2(&alias, host, 0));
    FACT("host", (uintptr_t)host);
    FACT("alias", alias);
    pass_address("alias", alias + 64);
    // The two mappings may touch.
    pass_address("past_end", (alias > (uintptr_t)host ? alias : (uintptr_t)host) + BUFFER_BYTES);
    CHECK(cuStreamSynchronize(gpu.stream));
    CHECK(cuMemHostUnregister(host));
    pass_address("unregistered", alias);
    FACT("refusal", cuMemHostGetDevicePointer_v2(NULL, host, 0));
}

static void late(const char *unused) {
    (void)unused;
    start();
    void *host;
    CHECK(cuMemHostAlloc(&host, BUFFER_BYTES, 0));
    for (int i = 0; i < 2000; i++) {
        pass_address("start", i < 1000 ? 0 : (uintptr_t)host);
    }
}

// As cuBLAS does.
static void look_up_each_time(const char *unused) {
    (void)unused;
    gpu = open_gpu(0);
    CUlibrary library;
    CUkernel handle;
    CHECK(cuLibraryLoadData(&library, "product", NULL, NULL, 0, NULL, NULL, 0));
    CHECK(cuLibraryGetKernel(&handle, library, "product"));
    for (int i = 0; i < 200; i++) {
        CUfunction function;
        CHECK(cuKernelGetFunction(&function, handle));
        void *parameters[] = {&duration_ns, &no_checksum};
        CHECK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, gpu.stream, parameters, NULL));
    }
}

static void setup(const char *unused) {
    (void)unused;
    struct gpu other = open_gpu(1);
    CUdeviceptr there, here, managed;
    CHECK(cuMemAlloc_v2(&there, BUFFER_BYTES));
    start();
    CUstream stream;
    CHECK(cuStreamCreateWithPriority(&stream, CU_STREAM_NON_BLOCKING, -1));
    FACT("blocking", (uintptr_t)gpu.stream);
    FACT("non_blocking", (uintptr_t)stream);
    CHECK(cuMemAlloc_v2(&here, BUFFER_BYTES));
    CHECK(cuMemAllocManaged(&managed, BUFFER_BYTES, CU_MEM_ATTACH_GLOBAL));
    CHECK(cuCtxEnablePeerAccess(other.context, 0));
    FACT("again", cuCtxEnablePeerAccess(other.context, 0));
    CHECK(cuMemcpyPeerAsync(here, gpu.context, there, other.context, BUFFER_BYTES, stream));
    CHECK(cuCtxSynchronize_v2(other.context));
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {
        {"pinned", pinned}, {"registered", registered},
        {"late", late},     {"look-up-each-time", look_up_each_time},
        {"setup", setup},   {0},
    };
    return run_scenario(scenarios, argc, argv);
}
