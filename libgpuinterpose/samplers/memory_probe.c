#include "libgpuinterpose/samplers/memory_probe.h"

#include <stddef.h>

#include "common/system/clock.h"

enum {
    PROBE_BYTES = 64 * 1024, // several microseconds' worth, far above the clock's own cost
    LINE_BYTES = 64,
};

#if defined(__x86_64__)

// The plain flush waits for each line in turn, which takes ten times as long as the probe.
static void evict(const volatile char *line) {
    static int unordered = -1;
    if (unordered < 0) {
        unsigned registers[4] = {7, 0, 0, 0};
        __asm__("cpuid"
                : "+a"(registers[0]), "=b"(registers[1]), "+c"(registers[2]), "=d"(registers[3]));
        unordered = (int)(registers[1] >> 23 & 1);
    }
    if (unordered) {
        __asm__ volatile("clflushopt %0" : : "m"(*line));
    } else {
        __asm__ volatile("clflush %0" : : "m"(*line));
    }
}

static void await_evictions(void) {
    __asm__ volatile("mfence" : : : "memory");
}

static void await_reads(void) {
    __asm__ volatile("lfence" : : : "memory");
}

#elif defined(__aarch64__)

// Linux lets programs do this, and does it for them on the cores where it must trap.
static void evict(const volatile char *line) {
    __asm__ volatile("dc civac, %0" : : "r"(line) : "memory");
}

static void await_evictions(void) {
    __asm__ volatile("dsb sy" : : : "memory");
}

// Without the isb, the clock may be read early.
static void await_reads(void) {
    __asm__ volatile("dsb ld\nisb" : : : "memory");
}

#else
#error "the memory probe needs a way to evict a line from this processor's caches"
#endif

uint64_t gpui_probe_memory_ns(void) {
    static _Alignas(LINE_BYTES) volatile char buffer[PROBE_BYTES];
    for (size_t at = 0; !buffer[PROBE_BYTES - LINE_BYTES]; at += LINE_BYTES) {
        buffer[at] = 1; // untouched pages would all be one
    }
    for (size_t at = 0; at < PROBE_BYTES; at += LINE_BYTES) {
        evict(&buffer[at]);
    }
    await_evictions();
    uint64_t start_ns = gpui_now_ns();
    for (size_t at = 0; at < PROBE_BYTES; at += LINE_BYTES) {
        (void)buffer[at];
    }
    await_reads();
    return gpui_now_ns() - start_ns;
}
