// Interposes dlopen, for NVTX's search in a job and for NVML's in the recorder.
#include <dlfcn.h>
#include <string.h>

#include "common/system/dynamic.h"
#include "libgpuinterpose/hooks/loader_entry.h"
#include "libgpuinterpose/hooks/nvtx_search.h"
#include "libgpuinterpose/support/copies.h"
#include "libgpuinterpose/support/reentry.h"

// NVML starts the CUDA driver if it finds one, and does without otherwise. That start takes the
// kernel driver's lock, which every job on the host then waits for.
static bool is_refused(const char *path) {
    if (!path || !strstr(path, "libcuda.so")) {
        return false;
    }
    dlvsym(RTLD_NEXT, "libcuda.so", "refused"); // leaves a message for dlerror
    return true;
}

__attribute__((used)) GPUI_UNSANITIZED struct gpui_lookup gpui_intercept_dlopen(const char *path) {
    static gpui_loader_function *next_dlopen;
    struct gpui_lookup lookup;
    lookup.answer = gpui_nvtx_handle(path);
    lookup.pass_to = NULL;
    if (lookup.answer || (gpui_is_recorder && is_refused(path))) {
        return lookup;
    }
    lookup.pass_to = __atomic_load_n(&next_dlopen, __ATOMIC_RELAXED);
    if (!lookup.pass_to) {
        lookup.pass_to = __extension__(gpui_loader_function *) gpui_next_symbol("dlopen");
        __atomic_store_n(&next_dlopen, lookup.pass_to, __ATOMIC_RELAXED);
    }
    return lookup;
}
