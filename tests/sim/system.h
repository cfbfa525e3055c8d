/* Clocks and settings, read the same way by every part of the simulation. */
#ifndef SIM_SYSTEM_H
#define SIM_SYSTEM_H

#include <stdint.h>
#include <stdlib.h>
#include <time.h>

enum {
    SIM_FIRST_PCI_BUS = 0x10 /* each GPU has a bus of its own */
};

static inline uint64_t sim_clock_ns(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static inline uint64_t sim_now_ns(void) {
    return sim_clock_ns(CLOCK_MONOTONIC_RAW);
}

/* Unlike nanosleep, clock_nanosleep leaves errno alone when a signal comes. */
static inline void sim_sleep_until(uint64_t end_ns) {
    for (uint64_t now_ns; (now_ns = sim_now_ns()) < end_ns;) {
        uint64_t left_ns = end_ns - now_ns;
        struct timespec left = {(time_t)(left_ns / 1000000000), (long)(left_ns % 1000000000)};
        clock_nanosleep(CLOCK_MONOTONIC, 0, &left, NULL);
    }
}

static inline uint32_t sim_setting(const char *name, uint32_t fallback) {
    const char *text = getenv(name);
    return text && *text ? (uint32_t)strtoul(text, NULL, 10) : fallback;
}

#endif
