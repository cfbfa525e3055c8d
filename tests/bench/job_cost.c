// Answers each line of its input with a line of figures, on the real driver or the simulated one.
//   launch N   N pairs of batches, one through the hooks and one past them. It prints the
//              nanoseconds of a launch: the mean through them, the mean past them, the median.
//   fork N     forks for N ms, between launches. It prints the median and the longest, in ms.
// Before those, it prints the milliseconds of cuInit, and from then to the end of the first kernel.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/system/clock.h"
#include "common/system/dynamic.h"

enum {
    BATCH = 1000,
    WARM_UP_BATCH = 200,
    MOST_TIMES = 1 << 14,
};

typedef int launcher(void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                     unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                     void *stream, void **parameters, void **extra);

static const char kernel_ptx[] = ".version 6.0\n"
                                 ".target sm_50\n"
                                 ".address_size 64\n"
                                 ".visible .entry idle(.param .u64 a, .param .u64 b) { ret; }\n";

static void *driver;
static void *kernel;
static launcher *launchers[2]; // through the hooks, and past them
static int (*synchronize)(void *stream);
static double times[MOST_TIMES];

static void require(bool ok, const char *what) {
    if (!ok) {
        fprintf(stderr, "job_cost: %s failed\n", what);
        exit(1);
    }
}

static void *find(const char *name) {
    void *function = dlsym(driver, name);
    require(function != NULL, name);
    return function;
}

#define CALL(name, types, ...)                                                                     \
    require((__extension__(int(*) types) find(name))(__VA_ARGS__) == 0, name)

static double since(uint64_t start_ns, uint64_t unit_ns) {
    return (double)(gpui_now_ns() - start_ns) / (double)unit_ns;
}

static double time_batch(launcher *launch, unsigned count) {
    uint64_t zero = 0;
    void *parameters[] = {&zero, &zero};
    uint64_t start_ns = gpui_now_ns();
    for (unsigned i = 0; i < count; i++) {
        require(launch(kernel, 1, 1, 1, 1, 1, 1, 0, NULL, parameters, NULL) == 0, "a launch");
    }
    require(synchronize(NULL) == 0, "a sync");
    return since(start_ns, count);
}

static void start(void) {
    driver = dlopen("libcuda.so.1", RTLD_NOW);
    require(GPUI_BIND(launchers[1], driver, "cuLaunchKernel"), "loading libcuda.so.1");
    launchers[0] = __extension__(launcher *) find("cuLaunchKernel");
    synchronize = __extension__(int (*)(void *)) find("cuStreamSynchronize");
    uint64_t start_ns = gpui_now_ns();
    CALL("cuInit", (unsigned), 0);
    double init_ms = since(start_ns, GPUI_MS);
    void *context = NULL;
    void *module = NULL;
    CALL("cuDevicePrimaryCtxRetain", (void **, int), &context, 0);
    CALL("cuCtxSetCurrent", (void *), context);
    CALL("cuModuleLoadData", (void **, const void *), &module, kernel_ptx);
    CALL("cuModuleGetFunction", (void **, void *, const char *), &kernel, module, "idle");
    time_batch(launchers[0], 1);
    printf("%.3f %.3f\n", init_ms, since(start_ns, GPUI_MS) - init_ms);
}

static int by_size(const void *left, const void *right) {
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

static double sorted_median(size_t count) {
    qsort(times, count, sizeof *times, by_size);
    return times[count / 2];
}

static void time_launches(size_t pairs) {
    static size_t first; // they take turns at going first
    double means[2] = {0};
    time_batch(launchers[0], WARM_UP_BATCH);
    for (size_t pair = 0; pair < pairs; pair++, first ^= 1) {
        double batches[2];
        batches[first] = time_batch(launchers[first], BATCH);
        batches[!first] = time_batch(launchers[!first], BATCH);
        means[0] += batches[0] / (double)pairs;
        means[1] += batches[1] / (double)pairs;
        times[pair] = batches[0];
    }
    printf("%.1f %.1f %.1f\n", means[0], means[1], sorted_median(pairs));
}

static void time_forks(uint64_t for_ms) {
    size_t count = 0;
    for (uint64_t until_ns = gpui_now_ns() + for_ms * GPUI_MS;
         !count || (count < MOST_TIMES && gpui_now_ns() < until_ns);) {
        time_batch(launchers[0], WARM_UP_BATCH);
        uint64_t start_ns = gpui_now_ns();
        pid_t child = fork();
        if (child == 0) {
            _exit(0);
        }
        times[count++] = since(start_ns, GPUI_MS);
        require(waitpid(child, NULL, 0) > 0, "fork");
    }
    double median_ms = sorted_median(count);
    printf("%.3f %.3f\n", median_ms, times[count - 1]);
}

int main(void) {
    setvbuf(stdout, NULL, _IOLBF, 0);
    start();
    for (char line[64]; fgets(line, sizeof line, stdin);) {
        size_t count = strtoul(line + strcspn(line, " "), NULL, 10);
        require(count && count <= MOST_TIMES, "reading the count");
        if (line[0] == 'f') {
            time_forks(count);
        } else {
            time_launches(count);
        }
    }
    return 0;
}
