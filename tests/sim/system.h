/* Clocks and settings, read the same way by every part of the simulation.
 *
 * GPUs go by their physical numbers. A setting marked * has a value for each GPU, as in 0,0,1,1;
 * its last value serves the rest. A factor multiplies a time, and may have a fraction.
 *
 *   setting                default  meaning
 *   SIM_GPUS               2        how many, up to 8; the driver honours CUDA_VISIBLE_DEVICES
 *   SIM_GPU_NODES *        0        the NUMA node
 *   SIM_GPU_CORES *        all      the cores next to it, with slashes between GPUs: 0-3,8/4-7
 *   SIM_GPU_SWITCHES *     its own  the PCIe switch
 *   SIM_PEERS                       all, none, or the pairs with peer access: 0-1,2-3. If unset,
 *                                   all have it, and copies use it even if it was never enabled
 *   SIM_NVLINKS            none     a pair for each link (0-1,0-1), or switch; these are peers
 *   SIM_PCIE_GENERATION *  3        as NVML reports it
 *   SIM_PCIE_WIDTH *       16       likewise
 *   SIM_LINK_MBPS *        10000    the rate of copies over PCIe, in MB/s
 *   SIM_NVLINK_MBPS        25000    that of one NVLink
 *   SIM_INTEGRATED         0        as a Jetson: registered memory has a second, device address
 *   SIM_PAGEABLE_FACTOR    2        for a copy to or from pageable memory
 *   SIM_REMOTE_FACTOR      1        for a copy to or from the host, asked for on a far core
 *   SIM_MAPPED_FACTOR      1        for a kernel with a pointer into pinned memory
 *   SIM_MOVED_BYTES        all      how much of a copy really moves, which takes the caller's time
 *   SIM_FAIL_COPIES        none     the GPUs to which copies fail: 1-3
 *   SIM_FAIL_CODE          1        their result
 *   SIM_GPU_FILE                    the processes that name one file take turns on its GPUs
 *   SIM_MEMORY_MIB         81920    each GPU's memory
 *   SIM_MEMORY_FILE                 the processes that name one file share that; NVML lists them
 *   SIM_CONTEXT_MIB        1        what a context takes of it
 *   SIM_ALLOCATION_US      0        how long it takes to allocate or free some
 *   SIM_BLOCKING_SYNC      0        waits sleep, and do not spin
 *   SIM_MPS                0        the processes are clients of an MPS server
 *   SIM_QUEUE_US           none     a call blocks while this much work is queued before it
 *   SIM_NO_KERNEL_NAMES    0        cuFuncGetName and cuKernelGetName fail
 *   SIM_NO_PARAM_INFO      0        cu*GetParamInfo fail, and cuGetProcAddress lacks them
 *   SIM_CUPTI_VERSION      130001   from 130200 on, there are context switches
 *   SIM_CUPTI_REFUSE       0        the error with which it refuses to trace
 *   SIM_CUPTI_REFUSE_UM    0        that with which it refuses the counters of unified memory
 *   SIM_CUPTI_MAX_PENDING  all      the records that it keeps between flushes
 *   SIM_CUPTI_BORROWS      0        1: CUPTI has an empty buffer while any work is unfinished
 *   SIM_CUPTI_HOLDS        0        1: it keeps all buffers while any work is unfinished
 *   SIM_CUPTI_NODE_NS      0        what it adds to each node of a graph that it times by nodes
 *   SIM_CUPTI_BAD_TIMES    0        one record in this many has zero or impossible times
 *   SIM_NVML_REFUSE        0        the error with which it fails to start
 *   SIM_NVML_CLIENT                 the pid of another process, which keeps GPU 0 half busy
 *   SIM_NVML_HIDES                  a pid that it does not list, as that of another container
 *   SIM_NVML_GRAPHICS               the pid of one that draws on GPU 0
 *   SIM_NVML_PID_OFFSET    0        added to pids, as by a driver that gives a container the host's
 *   SIM_NVML_LIST_PID_OFFSET        the same for the lists of clients alone
 *   SIM_NVML_USE_PID_OFFSET         and for the samples of their use
 *   SIM_NVML_MHZ           2000     GPU 0's clock
 *   SIM_NVML_BUSY          100      and how busy it is, in percent
 *   SIM_NVML_REASONS       0        why it is low
 *   SIM_NVML_CALL_US       0        how long a call holds the library's lock
 *   SIM_IDLE_CORES                  with host.so: none, or the only cores that idle, real or not
 *   SIM_PROC_LACKS                  with host.so: the name of a file that /proc does not have */
#ifndef SIM_SYSTEM_H
#define SIM_SYSTEM_H

#include <stdint.h>
#include <stdlib.h>
#include <time.h>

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

static inline const char *sim_text(const char *name) {
    const char *text = getenv(name);
    return text ? text : "";
}

static inline uint32_t sim_setting(const char *name, uint32_t fallback) {
    const char *text = sim_text(name);
    return *text ? (uint32_t)strtoul(text, NULL, 10) : fallback;
}

static inline uint64_t sim_scale_ns(uint64_t duration_ns, const char *factor, double fallback) {
    const char *text = sim_text(factor);
    return (uint64_t)((double)duration_ns * (*text ? strtod(text, NULL) : fallback));
}

#endif
