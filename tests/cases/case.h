/* What the programs of the users' cases share. Each prints its own account as a line of JSON. */
#ifndef CASES_CASE_H
#define CASES_CASE_H

#include <stdbool.h>
#include <stdio.h>

#include "tests/sim/cuda_api.h"
#include "tests/sim/system.h"

#define CHECK(call) case_check((int)(call), #call)
#define REQUIRE(condition) case_check(!(condition), #condition)

enum {
    CASE_WARM_UP_STEPS = 3,
    CASE_MIB = 1 << 20
};

/* --name takes a count, or else one of `choices`, as in "a|b", and gives its index. */
struct case_option {
    const char *name;
    uint64_t *value;
    const char *choices;
};

struct case_gpu {
    CUcontext context;
    CUmodule module;
    CUstream stream;
};

_Noreturn void case_fail(int result, const char *call);

static inline void case_check(int result, const char *call) {
    if (result != 0) {
        case_fail(result, call);
    }
}

/* The list ends with an empty entry. */
void case_parse(const struct case_option *options, int argc, char **argv);

int case_gpu_count(void);
struct case_gpu case_open_gpu(int ordinal, const char *image); /* and makes it current */
CUfunction case_function(const struct case_gpu *gpu, const char *name);
CUdeviceptr case_device_buffer(size_t size_bytes);
void *case_host_buffer(size_t size_bytes, bool pinned);
void case_free_host_buffer(void *buffer, bool pinned);

/* For a kernel with at most one parameter of its own, at which `argument` points. */
void case_launch(CUfunction kernel, CUstream stream, uint64_t blocks, uint64_t duration_ns,
                 void *argument);

void case_burn_us(uint64_t duration_us);
void case_sleep_us(uint64_t duration_us);

/* The time since *mark_ns, which it moves to now. */
uint64_t case_lap_ns(uint64_t *mark_ns);

void case_begin_account(uint64_t steps);
void case_count(const char *name, uint64_t count);
void case_seconds(const char *name, uint64_t total_ns, uint64_t steps); /* of one step */
void case_end_account(void);

#endif
