/* Modules, their functions, and launches. */
#include "driver.h"

#include <stdatomic.h>
#include <string.h>

struct sim_module {
    bool loaded;
};

/* A function whose module is unloaded is free: its handle comes back under another name. */
struct sim_function {
    CUfunction next;
    CUmodule module;
    const char *name;
};

static CUfunction functions;

CUresult do_cuModuleLoadData(CUmodule *out, const void *image) {
    SIM_REQUIRE(out && image);
    *out = sim_new(sizeof **out);
    (*out)->loaded = true;
    return CUDA_SUCCESS;
}

CUresult do_cuModuleUnload(CUmodule module) {
    sim_lock();
    bool loaded = module && module->loaded;
    if (loaded) {
        module->loaded = false;
    }
    sim_unlock();
    return loaded ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

static CUfunction find_or_add(CUmodule module, const char *name) {
    CUfunction spare = NULL;
    for (CUfunction function = functions; function; function = function->next) {
        if (function->module == module && strcmp(function->name, name) == 0) {
            return function;
        }
        spare = function->module->loaded ? spare : function;
    }
    if (!spare) {
        spare = sim_new(sizeof *spare);
        spare->next = functions;
        functions = spare;
    }
    spare->module = module;
    /* The old name stays valid: activity records may still point to it. */
    size_t size_bytes = strlen(name) + 1;
    spare->name = memcpy(sim_new(size_bytes), name, size_bytes);
    return spare;
}

CUresult do_cuModuleGetFunction(CUfunction *out, CUmodule module, const char *name) {
    SIM_REQUIRE(out && name);
    sim_lock();
    *out = module && module->loaded ? find_or_add(module, name) : NULL;
    sim_unlock();
    return *out ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

static CUresult name_of(const char **out, CUfunction function) {
    sim_lock();
    *out = function && function->module->loaded ? function->name : NULL;
    sim_unlock();
    return *out ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult do_cuFuncGetName(const char **out, CUfunction function) {
    SIM_REQUIRE(out);
    return sim_setting("SIM_NO_KERNEL_NAMES", 0) ? CUDA_ERROR_NOT_SUPPORTED
                                                 : name_of(out, function);
}

static void add_checksum(const struct sim_work *work) {
    atomic_fetch_add((_Atomic uint64_t *)(void *)work->dst.address,
                     sim_launch_checksum(&work->config));
}

CUresult do_cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **params,
                             void **extra) {
    struct sim_work work = {.kind = SIM_KERNEL};
    if (name_of(&work.name, function) != CUDA_SUCCESS) {
        return CUDA_ERROR_INVALID_HANDLE;
    }
    /* The real driver refuses both at once too, which lets a test see that `extra` arrived. */
    SIM_REQUIRE(config && !(params && extra));
    work.config = *config;
    if (params && params[0]) {
        memcpy(&work.duration_ns, params[0], sizeof work.duration_ns);
    }
    if (params && params[1]) {
        memcpy(&work.dst.address, params[1], sizeof work.dst.address);
    }
    work.effect = work.dst.address ? add_checksum : NULL;
    return sim_submit(config->hStream, &work);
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
