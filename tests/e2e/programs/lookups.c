// Finds the driver's calls at run time, as the CUDA runtime does. It is not linked to the driver.
#include <dirent.h>
#include <dlfcn.h>

#include "tests/e2e/programs/program.h"

enum {
    CUDA_12 = 12000,
    CUDA_13 = 13000,
    FUTURE_CUDA = 99000,
};

static void *driver;
static __typeof__(cuGetProcAddress) *get_address;
static __typeof__(cuGetProcAddress_v2) *get_address_v2;
static uint64_t lookup_flags;
static int lookup_version = CUDA_12;

static void *symbol_of(void *library, const char *name) {
    void *address = dlsym(library, name);
    REQUIRE(address != NULL);
    return address;
}

static void open_driver(void) {
    driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    REQUIRE(driver != NULL);
}

// By whichever way the scenario has prepared.
static void *find(const char *base, const char *symbol) {
    void *address = NULL;
    int status = 0;
    if (get_address_v2) {
        CHECK(get_address_v2(base, &address, lookup_version, lookup_flags, &status));
    } else if (get_address) {
        CHECK(get_address(base, &address, lookup_version, lookup_flags));
    } else {
        address = symbol_of(driver, symbol);
    }
    REQUIRE(address && status == CU_GET_PROC_ADDRESS_SUCCESS);
    return address;
}

#define FIND(base, suffix) AS(base##suffix, find(#base, #base #suffix))

static void work(void) {
    struct gpu gpu;
    CUdeviceptr sum = 0;
    uint64_t duration_ns = 1000, checksum = 0;
    void *parameters[] = {&duration_ns, &sum};
    CHECK(FIND(cuInit, )(0));
    CHECK(FIND(cuDevicePrimaryCtxRetain, )(&gpu.context, 0));
    CHECK(FIND(cuCtxSetCurrent, )(gpu.context));
    CHECK(FIND(cuModuleLoadData, )(&gpu.module, "image"));
    CHECK(FIND(cuModuleGetFunction, )(&gpu.kernel, gpu.module, "kernel"));
    CHECK(FIND(cuMemAlloc, _v2)(&sum, sizeof checksum));
    CHECK(FIND(cuLaunchKernel, )(gpu.kernel, 1, 2, 3, 4, 5, 6, 7, NULL, parameters, NULL));
    CHECK(FIND(cuStreamSynchronize, )(NULL));
    CHECK(FIND(cuMemcpyDtoH, _v2)(&checksum, sum, sizeof checksum));
    CHECK(lookup_version < CUDA_13 ? FIND(cuCtxSynchronize, )()
                                   : FIND(cuCtxSynchronize, _v2)(gpu.context));
    FACT("checksum", checksum);
}

static void by_dlsym(const char *unused) {
    (void)unused;
    open_driver();
    work();
}

static void by_global_dlsym(const char *unused) {
    (void)unused;
    REQUIRE(dlopen("libcuda.so.1", RTLD_NOW | RTLD_GLOBAL) != NULL);
    driver = RTLD_DEFAULT;
    work();
}

static void by_address(const char *unused) {
    (void)unused;
    open_driver();
    get_address = FIND(cuGetProcAddress, );
    work();
}

static void by_address_v2(const char *variant) {
    open_driver();
    get_address_v2 = FIND(cuGetProcAddress, _v2);
    if (strcmp(variant, "itself") == 0) {
        get_address_v2 = FIND(cuGetProcAddress, _v2);
    } else if (strcmp(variant, "per-thread") == 0) {
        lookup_flags = CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
    } else if (strcmp(variant, "cuda-13") == 0) {
        lookup_version = CUDA_13;
    } else if (strcmp(variant, "future") == 0) {
        Dl_info home;
        lookup_version = FUTURE_CUDA;
        REQUIRE(dladdr(find("cuStreamSynchronize", ""), &home) != 0);
        FACT("is_the_drivers_own", strstr(home.dli_fname, "libcuda.so") != NULL);
    }
    work();
}

static void misses(const char *unused) {
    (void)unused;
    void *address = &address;
    int status = 0;
    open_driver();
    FACT("result", FIND(cuGetProcAddress, _v2)("cuLaunchKernelEx", &address, 9000, 0, &status));
    FACT("status", status);
    FACT("address", (uintptr_t)address);
    FACT("old_result", FIND(cuGetProcAddress, )("cuNoSuchCall", &address, CUDA_12, 0));
    // The library wraps this call, and the simulated driver lacks it.
    FACT("symbol", (uintptr_t)dlsym(driver, "cuLaunchGrid"));
    FACT("has_error", dlerror() != NULL);
    symbol_of(driver, "cuInit");
    FACT("has_error_after_a_hit", dlerror() != NULL);
}

static void probe(const char *name) {
    FACT("found", dlsym(RTLD_DEFAULT, name) != NULL);
    const char *error = dlerror();
    FACT("error_names_it", error && strstr(error, name));
}

static void count_threads(const char *unused) {
    (void)unused;
    uint64_t threads = 0;
    symbol_of(RTLD_DEFAULT, "printf");
    DIR *tasks = opendir("/proc/self/task");
    REQUIRE(tasks != NULL);
    for (const struct dirent *entry; (entry = readdir(tasks));) {
        threads += entry->d_name[0] != '.';
    }
    closedir(tasks);
    FACT("threads", threads);
}

static void run_plugin(const char *path) {
    void *plugin = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    REQUIRE(plugin != NULL);
    (__extension__(void (*)(void)) symbol_of(plugin, "plugin_run"))();
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {
        {"dlsym", by_dlsym},
        {"global-dlsym", by_global_dlsym},
        {"address", by_address},
        {"address-v2", by_address_v2},
        {"misses", misses},
        {"probe", probe},
        {"count-threads", count_threads},
        {"plugin", run_plugin},
        {0},
    };
    return run_scenario(scenarios, argc, argv);
}
