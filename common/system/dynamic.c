#include "common/system/dynamic.h"

#include <dlfcn.h>
#include <stddef.h>

GPUI_UNSANITIZED gpui_dlsym_function *gpui_real_dlsym(void) {
    // The version of each architecture's first glibc is in every later one too.
    static const char *const versions[] = {"GLIBC_2.2.5", "GLIBC_2.17", "GLIBC_2.34"};
    static void *cached;
    void *real = __atomic_load_n(&cached, __ATOMIC_RELAXED);
    for (size_t i = 0; !real && i < sizeof versions / sizeof *versions; i++) {
        real = dlvsym(RTLD_NEXT, "dlsym", versions[i]);
        __atomic_store_n(&cached, real, __ATOMIC_RELAXED);
    }
    return __extension__(gpui_dlsym_function *) real;
}

GPUI_UNSANITIZED void *gpui_find_symbol(void *library, const char *name) {
    void *symbol = library ? gpui_real_dlsym()(library, name) : NULL;
    if (library && !symbol) {
        dlerror();
    }
    return symbol;
}

void *gpui_open_library(const char *name, bool only_if_loaded) {
    void *library = dlopen(name, RTLD_LAZY | RTLD_LOCAL | (only_if_loaded ? RTLD_NOLOAD : 0));
    if (!library) {
        dlerror();
    }
    return library;
}
