/* Filters frames that arrive in a shared mapping: in place, or through device memory. */
#include "tests/cases/case.h"

#include <sys/mman.h>

enum {
    BLOCKS = 4096
};

enum {
    MAPPED,
    COPIES,
    BOTH
};

/* The kernel's time is that on device memory. */
static uint64_t steps = 100, size_bytes = 16 * CASE_MIB, kernel_us = 1000, mode = MAPPED;
static uint64_t in_struct, from_library;

struct image {
    uint32_t width, height;
    CUdeviceptr pixels;
    uint64_t pitch;
};

struct filter {
    struct case_gpu gpu;
    CUfunction kernel;
    void *frame;
    CUdeviceptr mapped, on_device;
};

static CUfunction load_kernel(const struct case_gpu *gpu, const char *image) {
    if (!from_library) {
        return case_function(gpu, "filter_frame");
    }
    CUlibrary library;
    CUkernel kernel;
    CHECK(cuLibraryLoadData(&library, image, NULL, NULL, 0, NULL, NULL, 0));
    CHECK(cuLibraryGetKernel(&kernel, library, "filter_frame"));
    return kernel;
}

static void run_kernel(const struct filter *f, CUdeviceptr pixels) {
    struct image image = {BLOCKS, (uint32_t)(size_bytes / BLOCKS), pixels, BLOCKS};
    case_launch(f->kernel, f->gpu.stream, BLOCKS, kernel_us * 1000,
                in_struct ? (void *)&image : &pixels);
    CHECK(cuStreamSynchronize(f->gpu.stream));
}

int main(int argc, char **argv) {
    static const struct case_option options[] = {
        {"steps", &steps, NULL},
        {"bytes", &size_bytes, NULL},
        {"kernel-us", &kernel_us, NULL},
        {"mode", &mode, "mapped|copies|both"},
        {"parameter", &in_struct, "pointer|struct"},
        {"handle", &from_library, "function|kernel"},
        {0},
    };
    case_parse(options, argc, argv);
    const char *image = in_struct ? "filter_frame: 24" : "filter_frame: 8";
    struct filter f = {.gpu = case_open_gpu(0, image)};
    f.kernel = load_kernel(&f.gpu, image);
    f.frame = mmap(NULL, size_bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    REQUIRE(f.frame != MAP_FAILED);
    CHECK(cuMemHostRegister_v2(f.frame, size_bytes, CU_MEMHOSTREGISTER_DEVICEMAP));
    if (mode != COPIES) {
        CHECK(cuMemHostGetDevicePointer_v2(&f.mapped, f.frame, 0));
    }
    if (mode != MAPPED) {
        f.on_device = case_device_buffer(size_bytes);
    }

    uint64_t mapped_ns = 0, device_ns = 0, copy_ns = 0, mark_ns = sim_now_ns();
    for (uint64_t i = 0; i < steps; i++) {
        if (mode != COPIES) {
            run_kernel(&f, f.mapped);
            mapped_ns += case_lap_ns(&mark_ns);
        }
        if (mode != MAPPED) {
            CHECK(cuMemcpyHtoD_v2(f.on_device, f.frame, size_bytes));
            copy_ns += case_lap_ns(&mark_ns);
            run_kernel(&f, f.on_device);
            device_ns += case_lap_ns(&mark_ns);
            CHECK(cuMemcpyDtoH_v2(f.frame, f.on_device, size_bytes));
            copy_ns += case_lap_ns(&mark_ns);
        }
    }
    case_begin_account(steps);
    case_count("bytes", size_bytes);
    case_count("host_address", (uintptr_t)f.frame);
    case_count("mapped_address", f.mapped);
    case_seconds("step", mapped_ns + device_ns + copy_ns, steps);
    case_seconds("mapped_kernel", mapped_ns, steps);
    case_seconds("device_kernel", device_ns, steps);
    case_seconds("copy", copy_ns, steps);
    case_end_account();
    CHECK(cuMemHostUnregister(f.frame));
    return 0;
}
