// A plug-in that brings the driver with it, and so keeps it out of the global scope.
#include <dlfcn.h>

#include "tests/e2e/programs/program.h"

int plugin_layer(void);
void plugin_run(void);

int plugin_layer(void) {
    return 1;
}

static int layer_found(void *handle) {
    void *layer = dlsym(handle, "plugin_layer");
    return layer ? AS(plugin_layer, layer)() : 0;
}

void plugin_run(void) {
    FACT("default_layer", layer_found(RTLD_DEFAULT));
    FACT("next_layer", layer_found(RTLD_NEXT));
    struct gpu gpu = open_gpu(0);
    launch_and_wait(&gpu, 3);
    void *synchronize = dlsym(RTLD_DEFAULT, "cuCtxSynchronize");
    REQUIRE(synchronize != NULL);
    CHECK(AS(cuCtxSynchronize, synchronize)());
    FACT("finds_unwrapped_call", dlsym(RTLD_DEFAULT, "cuDeviceGet") != NULL);
}
