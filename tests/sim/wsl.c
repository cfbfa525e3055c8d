/* WSL2's libcuda.so.1, which forwards each call to the driver proper, here SIM_DRIVER. So
 * cuGetProcAddress gives addresses that are not this library's. */
#include <dlfcn.h>
#include <stdlib.h>

#include "cuda_api.h"

#define DEFINE(symbol, params, args)                                                               \
    CUresult symbol params {                                                                       \
        void *driver = dlopen(getenv("SIM_DRIVER"), RTLD_NOW);                                     \
        __typeof__(symbol) *real = __extension__(__typeof__(symbol) *) dlsym(driver, #symbol);     \
        return real args;                                                                          \
    }
#define CALL(base, suffix, since, params, args) DEFINE(base##suffix, params, args)
#define TWIN(base, suffix, twin, since, params, args)                                              \
    DEFINE(base##suffix, params, args) DEFINE(base##suffix##twin, params, args)
#include "cuda_calls.def"
