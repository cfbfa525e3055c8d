// Another preloaded library that wraps a driver call. SHIM_LOOKUP says how it finds the real one.
#include <dlfcn.h>

#include "tests/e2e/programs/program.h"

static uint64_t calls;

CUresult cuStreamSynchronize(CUstream stream) {
    const char *lookup = getenv("SHIM_LOOKUP");
    bool by_handle = lookup && strcmp(lookup, "handle") == 0;
    void *real = dlsym(by_handle ? dlopen("libcuda.so.1", RTLD_NOW) : RTLD_NEXT, __func__);
    REQUIRE(real != NULL);
    FACT("shim_calls", ++calls);
    return AS(cuStreamSynchronize, real)(stream);
}
