// Loads and unloads a library that uses the driver, or the tracer itself.
#include <dlfcn.h>

#include "tests/e2e/programs/program.h"

static void *open_library(const char *path) {
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    REQUIRE(library != NULL);
    return library;
}

static void reload_plugin(const char *path) {
    for (int round = 0; round < 3; round++) {
        void *plugin = open_library(path);
        void (*run)(void) = AS(*run, dlsym(plugin, "plugin_run"));
        run();
        CHECK(dlclose(plugin));
        FACT("still_loaded", dlopen(path, RTLD_NOW | RTLD_NOLOAD) != NULL);
        pause_ms(100);
    }
}

// Its threads and its exit handlers must not be left without their code.
static void unload_tracer(const char *path) {
    open_library("libcuda.so.1");
    void *tracer = open_library(path);
    FACT("result", AS(cuInit, dlsym(tracer, "cuInit"))(0));
    CHECK(dlclose(tracer));
    pause_ms(300);
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {
        {"plugin", reload_plugin},
        {"tracer", unload_tracer},
        {0},
    };
    return run_scenario(scenarios, argc, argv);
}
