/* Launches, and what a kernel's parameters do to its time. */
#include "driver.h"

#include <stdatomic.h>
#include <string.h>

enum {
    MAX_WORDS = SIM_MAX_PARAMETER_BYTES / sizeof(uint64_t),
    MAX_MIGRATIONS = 8
};

/* The parameters, as the device would see them. */
struct arguments {
    uint64_t words[MAX_WORDS];
    size_t word_count;
};

struct migrations {
    struct sim_region regions[MAX_MIGRATIONS];
    size_t count;
};

/* Unlike the real driver, this takes a missing parameter for zero. */
static CUresult gather(struct arguments *out, const struct sim_code *code, void **params,
                       void **extra) {
    const struct sim_parameter *last = &code->parameters[code->parameter_count - 1];
    size_t size_bytes = last->offset + last->size_bytes;
    out->word_count = size_bytes / sizeof *out->words;
    memset(out->words, 0, size_bytes);
    for (size_t i = 0; params && i < code->parameter_count; i++) {
        if (params[i]) {
            memcpy((char *)out->words + code->parameters[i].offset, params[i],
                   code->parameters[i].size_bytes);
        }
    }
    const void *buffer = NULL;
    const size_t *buffer_bytes = NULL;
    for (; extra && extra[0]; extra += 2) {
        if ((uintptr_t)extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT) {
            buffer = extra[1];
        } else {
            SIM_REQUIRE((uintptr_t)extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT);
            buffer_bytes = extra[1];
        }
    }
    if (buffer) {
        SIM_REQUIRE(buffer_bytes && *buffer_bytes >= size_bytes);
        memcpy(out->words, buffer, size_bytes);
    }
    return CUDA_SUCCESS;
}

/* The kernel's duration, with what its memory costs. Kernels in graphs migrate nothing. */
static uint64_t use_memory(const struct arguments *arguments, CUstream stream,
                           struct migrations *migrations) {
    int capturing = 0;
    do_cuStreamIsCapturing(stream, &capturing);
    bool mapped = false;
    uint64_t paging_ns = 0;
    for (size_t i = 1; i < arguments->word_count; i++) {
        enum sim_memory memory = sim_locate(arguments->words[i]).memory;
        mapped |= memory == SIM_PINNED;
        if (memory == SIM_MANAGED && !capturing && migrations->count < MAX_MIGRATIONS) {
            struct sim_region before = sim_rehome(arguments->words[i], SIM_ON_DEVICE);
            if (before.home == SIM_ON_HOST) {
                migrations->regions[migrations->count++] = before;
                paging_ns += sim_page_in(&before, stream->context->ordinal, 0);
            }
        }
    }
    uint64_t own_ns = arguments->words[0];
    return paging_ns + (mapped ? sim_scale_ns(own_ns, "SIM_MAPPED_FACTOR", 1) : own_ns);
}

static void add_checksum(const struct sim_work *work) {
    atomic_fetch_add((_Atomic uint64_t *)(void *)work->dst.address,
                     sim_launch_checksum(&work->config));
}

CUresult do_cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **params,
                             void **extra) {
    struct sim_code code;
    if (sim_find_code(&code, function) != CUDA_SUCCESS) {
        return CUDA_ERROR_INVALID_HANDLE;
    }
    /* The real driver refuses both at once too, which lets a test see that `extra` arrived. */
    SIM_REQUIRE(config && !(params && extra));
    CUstream stream = sim_stream(config->hStream);
    if (code.context && code.context != stream->context) {
        return CUDA_ERROR_INVALID_HANDLE;
    }
    struct arguments arguments;
    SIM_REQUIRE(gather(&arguments, &code, params, extra) == CUDA_SUCCESS);
    struct migrations migrations = {.count = 0};
    struct sim_work work = {.kind = SIM_KERNEL,
                            .name = code.name,
                            .config = *config,
                            .duration_ns = use_memory(&arguments, stream, &migrations),
                            .dst = sim_locate(arguments.words[1]),
                            .effect = arguments.words[1] ? add_checksum : NULL};
    CUresult result = sim_submit(stream, &work);
    uint64_t at_ns = work.start_ns;
    for (size_t i = 0; i < migrations.count; i++) {
        at_ns += sim_page_in(&migrations.regions[i], work.device, at_ns);
    }
    return result;
}

CUresult do_cuLaunchKernel(CUfunction function, unsigned gx, unsigned gy, unsigned gz, unsigned bx,
                           unsigned by, unsigned bz, unsigned shared_bytes, CUstream stream,
                           void **params, void **extra) {
    CUlaunchConfig config = {gx, gy, gz, bx, by, bz, shared_bytes, stream, NULL, 0};
    return do_cuLaunchKernelEx(&config, function, params, extra);
}

CUresult do_cuLaunchCooperativeKernel(CUfunction function, unsigned gx, unsigned gy, unsigned gz,
                                      unsigned bx, unsigned by, unsigned bz, unsigned shared_bytes,
                                      CUstream stream, void **params) {
    return do_cuLaunchKernel(function, gx, gy, gz, bx, by, bz, shared_bytes, stream, params, NULL);
}

static void call_host_function(const struct sim_work *work) {
    work->host_function(work->dst.address);
}

/* With no thread of the driver's to run it, it runs at once; like all work, it sees the effects of
 * what was submitted before it. */
CUresult do_cuLaunchHostFunc(CUstream stream, CUhostFn function, void *data) {
    SIM_REQUIRE(function);
    struct sim_work work = {.kind = SIM_HOST_FUNCTION,
                            .effect = call_host_function,
                            .host_function = function,
                            .dst.address = data};
    return sim_submit(stream, &work);
}
