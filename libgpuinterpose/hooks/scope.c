#include "libgpuinterpose/hooks/scope.h"

#include <dlfcn.h>
#include <stddef.h>

#include "common/system/dynamic.h"
#include "libgpuinterpose/sources/modules.h"

void *gpui_symbol_behind_ours(const char *name, void *caller) {
    void *symbol = gpui_find_symbol(RTLD_NEXT, name);
    Dl_info info;
    if (!symbol && caller && dladdr(caller, &info)) {
        void *library = gpui_open_library(info.dli_fname, true);
        symbol = gpui_find_symbol(library, name);
        if (library) {
            dlclose(library);
        }
    }
    return gpui_is_own_code((uintptr_t)symbol) ? NULL : symbol;
}
