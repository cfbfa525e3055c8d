// Interposes dlsym, through which the CUDA runtime and most frameworks reach the driver.
#include <dlfcn.h>
#include <errno.h>
#include <stddef.h>

#include "common/format/exchanges.h"
#include "common/system/dynamic.h"
#include "libgpuinterpose/hooks/profilers.h"
#include "libgpuinterpose/hooks/scope.h"
#include "libgpuinterpose/hooks/wrappers.h"
#include "libgpuinterpose/recorder/guest.h"
#include "libgpuinterpose/sources/modules.h"

// Returned in two registers.
struct gpui_lookup {
    void *symbol;
    gpui_dlsym_function *pass_to; // if set, libc answers instead
};

struct gpui_lookup gpui_intercept_dlsym(void *handle, const char *name, void *caller);

// A search of the global scope always finds our export. Programs probe that way for a driver or
// CUPTI, so find what they would have found: in a later library, or among the caller's own.
static void *behind_own_export(void *handle, const char *name, void *caller) {
    void *symbol = gpui_symbol_behind_ours(name, handle == RTLD_DEFAULT ? caller : NULL);
    // Failing again leaves the message for dlerror.
    return symbol ? symbol : gpui_real_dlsym()(RTLD_NEXT, name);
}

__attribute__((noinline)) static struct gpui_lookup intercept_cuda(void *handle, const char *name,
                                                                   void *caller) {
    int api = gpui_api_find(name);
    if (api < 0 && !gpui_is_profiler_entry(name)) {
        return (struct gpui_lookup){.pass_to = gpui_real_dlsym()};
    }
    int saved_errno = errno;
    void *symbol = gpui_real_dlsym()(handle, name);
    if (gpui_is_own_code((uintptr_t)symbol)) {
        symbol = behind_own_export(handle, name, caller);
    }
    if (symbol && api < 0) {
        symbol = gpui_wrap_profiler_entry(name, symbol);
    } else if (symbol && !gpui_inside) {
        symbol = gpui_wrap((enum gpui_api_id)api, symbol);
    }
    errno = saved_errno;
    return (struct gpui_lookup){.symbol = symbol};
}

// A program with no MPI must not find ours.
__attribute__((noinline)) static struct gpui_lookup intercept_mpi(void *handle, const char *name,
                                                                  void *caller) {
    if (gpui_exchange_find(name) < 0 ||
        !gpui_is_own_code((uintptr_t)gpui_real_dlsym()(handle, name)) ||
        gpui_symbol_behind_ours(name, handle == RTLD_DEFAULT ? caller : NULL)) {
        return (struct gpui_lookup){.pass_to = gpui_real_dlsym()};
    }
    return (struct gpui_lookup){.symbol = gpui_real_dlsym()(RTLD_NEXT, name)};
}

__attribute__((used)) GPUI_UNSANITIZED struct gpui_lookup
gpui_intercept_dlsym(void *handle, const char *name, void *caller) {
    if (handle != RTLD_NEXT && name[0] == 'c' && name[1] == 'u') {
        return intercept_cuda(handle, name, caller);
    }
    const char *mpi = name + (name[0] == 'P');
    if (handle != RTLD_NEXT && mpi[0] == 'M' && mpi[1] == 'P' && mpi[2] == 'I') {
        return intercept_mpi(handle, name, caller);
    }
    struct gpui_lookup lookup;
    lookup.symbol = NULL;
    lookup.pass_to = gpui_real_dlsym();
    return lookup;
}
