// usage: call_cost THREADS CALLS
// Launches over the driver that does nothing, as a framework does: with pinned memory, and many
// kernels and shapes. Prints the nanoseconds on a core of one launch, and of two clock reads.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/system/clock.h"
#include "tests/bench/idle_driver.h"

enum {
    MAX_THREADS = 256,
    KERNELS = 61,
    CLOCK_PAIRS = 200000,
};

static char kernels[KERNELS][16];
static char pinned[1 << 16];
static long calls;

static void launch(long count) {
    uint64_t value = 0;
    void *arguments[IDLE_KERNEL_ARGUMENTS];
    for (int i = 0; i < IDLE_KERNEL_ARGUMENTS; i++) {
        arguments[i] = &value;
    }
    for (long i = 0; i < count; i++) {
        unsigned kernel = (unsigned)(i % KERNELS);
        cuLaunchKernel(kernels[kernel], 1 + kernel * kernel, 1, 1, 64U << kernel % 3, 1, 1, 0, NULL,
                       arguments, NULL);
    }
}

static void *time_launches(void *total_ns) {
    launch(calls / 10);
    uint64_t start_ns = gpui_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    launch(calls);
    __atomic_fetch_add((uint64_t *)total_ns, gpui_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns,
                       __ATOMIC_RELAXED);
    return NULL;
}

static double time_clock_pair(void) {
    uint64_t start_ns = gpui_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    for (int i = 0; i < 2 * CLOCK_PAIRS; i++) {
        gpui_now_ns();
    }
    return (double)(gpui_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns) / CLOCK_PAIRS;
}

int main(int argc, char **argv) {
    long count = argc == 3 ? strtol(argv[1], NULL, 10) : 0;
    calls = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
    if (count < 1 || count > MAX_THREADS || calls < 1) {
        fputs("usage: call_cost THREADS CALLS\n", stderr);
        return 2;
    }
    for (int i = 0; i < KERNELS; i++) {
        snprintf(kernels[i], sizeof kernels[i], "kernel_%d", i);
    }
    cuInit(0);
    cuMemHostRegister_v2(pinned, sizeof pinned, 0);
    uint64_t total_ns = 0;
    pthread_t threads[MAX_THREADS];
    for (long i = 0; i < count; i++) {
        if (pthread_create(&threads[i], NULL, time_launches, &total_ns) != 0) {
            return 1;
        }
    }
    for (long i = 0; i < count; i++) {
        pthread_join(threads[i], NULL);
    }
    printf("%.2f %.2f\n", (double)total_ns / (double)(count * calls), time_clock_pair());
    return 0;
}
