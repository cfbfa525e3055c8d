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
};

static char kernels[KERNELS][16];
static char pinned[1 << 16];
static long calls;
static uint64_t launches_ns;
static uint64_t clocks_ns;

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

static void read_clocks(long count) {
    for (long i = 0; i < 2 * count; i++) {
        gpui_now_ns();
    }
}

static uint64_t time_on_core_ns(void (*work)(long count)) {
    uint64_t start_ns = gpui_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    work(calls);
    return gpui_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
}

// The clock is timed among as many threads, since those that share a core slow each other.
static void *time_both(void *unused) {
    launch(calls / 4);
    __atomic_fetch_add(&launches_ns, time_on_core_ns(launch), __ATOMIC_RELAXED);
    __atomic_fetch_add(&clocks_ns, time_on_core_ns(read_clocks), __ATOMIC_RELAXED);
    return unused;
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

    pthread_t threads[MAX_THREADS];
    for (long i = 0; i < count; i++) {
        if (pthread_create(&threads[i], NULL, time_both, NULL) != 0) {
            return 1;
        }
    }
    for (long i = 0; i < count; i++) {
        pthread_join(threads[i], NULL);
    }
    double all = (double)(count * calls);
    printf("%.2f %.2f\n", (double)launches_ns / all, (double)clocks_ns / all);
    return 0;
}
