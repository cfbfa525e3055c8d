// Interposes dlsym, through which the CUDA runtime and most frameworks reach the driver.
#include <dlfcn.h>
#include <errno.h>
#include <gnu/lib-names.h>
#include <stddef.h>

#include "common/format/exchanges.h"
#include "common/system/dynamic.h"
#include "libgpuinterpose/cuda/driver.h"
#include "libgpuinterpose/hooks/loader_entry.h"
#include "libgpuinterpose/hooks/nvtx_search.h"
#include "libgpuinterpose/hooks/profilers.h"
#include "libgpuinterpose/hooks/scope.h"
#include "libgpuinterpose/hooks/side_stack.h"
#include "libgpuinterpose/hooks/wrappers.h"
#include "libgpuinterpose/lifetime/process.h"
#include "libgpuinterpose/stacks/modules.h"
#include "libgpuinterpose/support/copies.h"
#include "libgpuinterpose/support/reentry.h"
#include "libgpuinterpose/support/settings.h"
#include "libgpuinterpose/support/warn.h"

static void *next_found; // at the first look-up that reaches us

// libc's, unless a library preloaded after ours hooks dlsym too.
GPUI_UNSANITIZED static gpui_dlsym_function *next_dlsym(void) {
    void *next = __atomic_load_n(&next_found, __ATOMIC_RELAXED);
    if (!next) {
        next = gpui_next_symbol("dlsym");
        __atomic_store_n(&next_found, next, __ATOMIC_RELAXED);
    }
    return next ? __extension__(gpui_dlsym_function *) next : gpui_real_dlsym();
}

// A hook that comes before ours and goes straight to libc hides the driver's calls.
__attribute__((destructor)) static void warn_if_bypassed(void) {
    if (__atomic_load_n(&next_found, __ATOMIC_RELAXED) || gpui_process_has_trace()) {
        return;
    }
    void *first = gpui_real_dlsym()(RTLD_DEFAULT, "dlsym");
    Dl_info hook;
    if (first != __extension__(void *) gpui_real_dlsym() && !gpui_is_own_code((uintptr_t)first) &&
        !gpui_switched_off() && gpui_driver_library() && dladdr(first, &hook)) {
        gpui_warn("nothing was traced, since %s takes dlsym; put libgpuinterpose.so before it in "
                  "LD_PRELOAD",
                  hook.dli_fname);
    }
}

// Leaves the message for dlerror. A later copy of this library would answer RTLD_NEXT.
static void *fail_lookup(const char *name) {
    void *symbol = gpui_real_dlsym()(RTLD_NEXT, name);
    return symbol ? gpui_real_dlsym()(gpui_open_library(LIBC_SO, true), name) : NULL;
}

// A search of the global scope always finds our export. Programs probe that way for a driver or
// CUPTI, so find what they would have found: in a later library, or among the caller's own.
static void *behind_own_export(void *handle, const char *name, void *caller) {
    void *symbol = gpui_symbol_behind_ours(name, handle == RTLD_DEFAULT ? caller : NULL);
    return symbol ? symbol : fail_lookup(name);
}

static struct gpui_lookup intercept_cuda(void *handle, const char *name, void *caller) {
    int api = gpui_api_find(name);
    if (api < 0 && !gpui_is_profiler_entry(name)) {
        return (struct gpui_lookup){.pass_to = (gpui_loader_function *)next_dlsym()};
    }
    int saved_errno = errno;
    void *in_libc = gpui_real_dlsym()(handle, name);
    void *symbol = next_dlsym() == gpui_real_dlsym() ? in_libc : next_dlsym()(handle, name);
    bool is_substitute = symbol != in_libc;
    if (gpui_is_own_code((uintptr_t)symbol)) {
        symbol = behind_own_export(handle, name, caller);
        is_substitute = false;
    }
    if (symbol && api < 0) {
        symbol = gpui_wrap_profiler_entry(name, symbol);
    } else if (symbol && !gpui_inside) {
        symbol = (is_substitute ? gpui_wrap_substitute : gpui_wrap)((enum gpui_api_id)api, symbol);
    }
    errno = saved_errno;
    return (struct gpui_lookup){.answer = symbol};
}

// A program with no MPI must not find ours.
static struct gpui_lookup intercept_mpi(void *handle, const char *name, void *caller) {
    if (gpui_exchange_find(name) < 0 ||
        !gpui_is_own_code((uintptr_t)gpui_real_dlsym()(handle, name)) ||
        gpui_symbol_behind_ours(name, handle == RTLD_DEFAULT ? caller : NULL)) {
        return (struct gpui_lookup){.pass_to = (gpui_loader_function *)next_dlsym()};
    }
    return (struct gpui_lookup){.answer = fail_lookup(name)};
}

struct request {
    void *handle;
    const char *name;
    void *caller;
    struct gpui_lookup lookup;
};

static void intercept(void *context) {
    struct request *request = context;
    request->lookup = (request->name[0] == 'c' ? intercept_cuda : intercept_mpi)(
        request->handle, request->name, request->caller);
}

__attribute__((noinline)) static struct gpui_lookup
intercept_with_room(void *handle, const char *name, void *caller) {
    struct request request = {.handle = handle, .name = name, .caller = caller};
    gpui_run_with_room(intercept, &request);
    return request.lookup;
}

__attribute__((used)) GPUI_UNSANITIZED struct gpui_lookup
gpui_intercept_dlsym(void *handle, const char *name, void *caller) {
    const char *mpi = name + (name[0] == 'P');
    if (handle != RTLD_NEXT &&
        ((name[0] == 'c' && name[1] == 'u') || (mpi[0] == 'M' && mpi[1] == 'P' && mpi[2] == 'I'))) {
        return intercept_with_room(handle, name, caller);
    }
    struct gpui_lookup lookup;
    lookup.answer = name[0] == 'I' ? gpui_nvtx_entry(handle, name) : NULL;
    lookup.pass_to = lookup.answer ? NULL : (gpui_loader_function *)next_dlsym();
    return lookup;
}
