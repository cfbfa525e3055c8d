// Loads and unloads libraries around its CUDA calls. The argument is the folder that holds them.
#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <pthread.h>
#include <semaphore.h>

#include "tests/e2e/programs/program.h"
#include "tests/sim/nvtx.h"

CUresult call_in_library(CUresult (*function)(void));
void in_constructor(void);

// Looked up in advance, since a linked call would wait for the loader before it reached the tracer.
static __typeof__(cuInit) *initialize;
static sem_t constructing;
static sem_t asked;
static bool has_rival_thread;
static bool waits_for_nvtx;

static void *load(const char *folder, const char *name) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    void *library = dlopen(path, RTLD_NOW);
    REQUIRE(library != NULL);
    return library;
}

static void wait_in_library(const struct gpu *gpu, void *library, const char *function) {
    void *address = dlsym(library, function);
    REQUIRE(address != NULL);
    FACT(function, (uintptr_t)address);
    // Several times, so that one is surely slow enough to get a stack.
    for (int i = 0; i < 3; i++) {
        launch(gpu, 20 * MS);
        CHECK(AS(call_in_library, address)(cuCtxSynchronize));
    }
}

static void swap_libraries(const char *folder) {
    struct gpu gpu = open_gpu(0);
    launch_and_wait(&gpu, 1);
    void *first = load(folder, "swapped_first.so");
    wait_in_library(&gpu, first, "call_in_first");
    CHECK(dlclose(first));
    wait_in_library(&gpu, load(folder, "swapped_second.so"), "call_in_second");
}

// NVML's namespace makes the loader's count of unloads fall below zero, and these bring it back.
static void swap_later(const char *folder) {
    struct gpu gpu = open_gpu(0);
    sim_sleep_until(sim_now_ns() + 800 * MS);
    launch_and_wait(&gpu, 1);
    for (int i = 0; i < 100; i++) {
        CHECK(dlclose(load(folder, "swapped_first.so")));
    }
    swap_libraries(folder);
}

static void swap_unused_library(const char *folder) {
    void *first = load(folder, "swapped_first.so");
    struct gpu gpu = open_gpu(0);
    FACT("call_in_first", (uintptr_t)dlsym(first, "call_in_first"));
    CHECK(dlclose(first));
    wait_in_library(&gpu, load(folder, "swapped_second.so"), "call_in_second");
}

static bool trace_exists(void) {
    char pattern[PATH_MAX];
    snprintf(pattern, sizeof pattern, "%s/*.gpui", getenv("GPUI_DIR"));
    glob_t found;
    bool exists = glob(pattern, 0, NULL, &found) == 0;
    globfree(&found);
    return exists;
}

// Once the trace exists, the other thread is starting the recording, and needs the loader next.
void in_constructor(void) {
    sem_post(&constructing);
    if (waits_for_nvtx) {
        sem_wait(&asked);
    }
    while (has_rival_thread && !trace_exists()) {
        sim_sleep_until(sim_now_ns() + MS);
    }
    CHECK(initialize(0));
}

static void *make_first_call(void *unused) {
    sem_wait(&constructing);
    CHECK(initialize(0));
    return unused;
}

static void prepare_constructor(void) {
    initialize = AS(cuInit, dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuInit"));
    REQUIRE(initialize != NULL);
    sem_init(&constructing, 0, 0);
}

static void start_in_constructor(const char *folder) {
    prepare_constructor();
    load(folder, "constructor.so");
    struct gpu gpu = open_gpu(0);
    launch_and_wait(&gpu, 3);
}

static void call_from_constructor(const char *folder) {
    prepare_constructor();
    has_rival_thread = true;
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, make_first_call, NULL));
    load(folder, "constructor.so");
    CHECK(pthread_join(thread, NULL));
    struct gpu gpu = open_gpu(0);
    launch_and_wait(&gpu, 3);
}

// NVTX's other callers, here a constructor, wait while its first one asks for a tool.
static void *ask_as_nvtx_does(void *unused) {
    sem_wait(&constructing);
    nvtxRangeId_t range = nvtxRangeStartA("beside");
    sem_post(&asked);
    dlclose(dlopen(NULL, RTLD_NOW)); // waits for the constructor
    nvtxRangeEnd(range);
    return unused;
}

static void start_nvtx_beside_constructor(const char *folder) {
    prepare_constructor();
    sem_init(&asked, 0, 0);
    waits_for_nvtx = true;
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, ask_as_nvtx_does, NULL));
    load(folder, "constructor.so");
    CHECK(pthread_join(thread, NULL));
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {
        {"swap", swap_libraries},
        {"swap-later", swap_later},
        {"swap-unused", swap_unused_library},
        {"constructor", call_from_constructor},
        {"start-in-constructor", start_in_constructor},
        {"nvtx-beside-constructor", start_nvtx_beside_constructor},
        {0},
    };
    return run_scenario(scenarios, argc, argv);
}
