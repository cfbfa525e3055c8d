// What the traced programs share. Each runs the scenario that its first argument names, and prints
// what a test cannot know in advance as facts: lines of a name and a number.
#ifndef E2E_PROGRAM_H
#define E2E_PROGRAM_H

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "tests/sim/cuda_api.h"
#include "tests/sim/system.h"

#define MS UINT64_C(1000000)

#define REQUIRE(condition) require(condition, #condition, __LINE__)
#define CHECK(call) REQUIRE((call) == 0)
#define FACT(name, value) printf("%s %" PRIu64 "\n", name, (uint64_t)(value))

// ISO C has no cast from an object pointer to a function pointer.
#define AS(function, address) (__extension__(__typeof__(function) *)(address))

struct scenario {
    const char *name;
    void (*run)(const char *argument);
};

struct gpu {
    CUcontext context;
    CUmodule module;
    CUfunction kernel;
    CUstream stream;
};

static inline void require(bool holds, const char *condition, int line) {
    if (!holds) {
        fprintf(stderr, "line %d: failed: %s\n", line, condition);
        exit(1);
    }
}

// The list ends with an empty entry.
static inline int run_scenario(const struct scenario *scenarios, int argc, char **argv) {
    setvbuf(stdout, NULL, _IOLBF, 0);
    for (; argc > 1 && scenarios->name; scenarios++) {
        if (strcmp(scenarios->name, argv[1]) == 0) {
            scenarios->run(argc > 2 ? argv[2] : "");
            return 0;
        }
    }
    fputs("no such scenario\n", stderr);
    return 2;
}

static inline struct gpu open_gpu(int ordinal) {
    struct gpu gpu;
    CHECK(cuInit(0));
    CHECK(cuDevicePrimaryCtxRetain(&gpu.context, ordinal));
    CHECK(cuCtxSetCurrent(gpu.context));
    CHECK(cuModuleLoadData(&gpu.module, "image"));
    CHECK(cuModuleGetFunction(&gpu.kernel, gpu.module, "kernel"));
    CHECK(cuStreamCreate(&gpu.stream, 0));
    return gpu;
}

static inline void launch(const struct gpu *gpu, uint64_t duration_ns) {
    void *parameters[] = {&duration_ns, NULL};
    CHECK(cuLaunchKernel(gpu->kernel, 1, 1, 1, 32, 1, 1, 0, gpu->stream, parameters, NULL));
}

static inline void launch_and_wait(const struct gpu *gpu, int kernels) {
    for (int i = 0; i < kernels; i++) {
        launch(gpu, 1000);
    }
    CHECK(cuStreamSynchronize(gpu->stream));
}

static inline void pause_ms(uint64_t duration_ms) {
    sim_sleep_until(sim_now_ns() + duration_ms * MS);
}

#endif
