// Another preloaded library that hooks dlsym, as GPU quota enforcers do, and gives out a function
// of its own for one driver call. With HOOK_CHAINS it asks the next hook, and not libc.
#include <dlfcn.h>

#include "common/system/dynamic.h"
#include "tests/e2e/programs/program.h"

static void *real_synchronize;

static CUresult synchronize(CUstream stream) {
    FACT("hooked_syncs", 1);
    return AS(cuStreamSynchronize, real_synchronize)(stream);
}

// A sanitizer calls this before it is ready, even for strcmp.
GPUI_UNSANITIZED void *dlsym(void *restrict handle, const char *restrict name) {
    void *next = dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.2.5");
    next = next ? next : dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.17");
    if (name[0] != 'c' || name[1] != 'u' || name[2] > 'Z') {
        return AS(dlsym, next)(handle, name);
    }
    next = getenv("HOOK_CHAINS") ? AS(dlsym, next)(RTLD_NEXT, "dlsym") : next;
    void *symbol = AS(dlsym, next)(handle, name);
    if (strcmp(name, "cuStreamSynchronize") != 0) {
        return symbol;
    }
    real_synchronize = symbol;
    return __extension__(void *) synchronize;
}
