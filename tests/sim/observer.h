/* The private link by which the simulated CUPTI watches the simulated driver. */
#ifndef SIM_OBSERVER_H
#define SIM_OBSERVER_H

#include "cuda_api.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

/* For what would crash, hang or spoil a real program, if only now and then. */
static inline void sim_require(bool holds, const char *what_happened) {
    if (!holds) {
        fprintf(stderr, "simulation: %s\n", what_happened);
        abort();
    }
}

/* One driver call in progress. Ids start at 1. */
struct sim_call {
    uint32_t id, correlation_id;
    CUcontext context;
    int device;
    CUresult result;
    uint64_t observer_data;
};

enum sim_memory {
    SIM_PAGEABLE,
    SIM_PINNED,
    SIM_DEVICE,
    SIM_MANAGED
};

struct sim_place {
    char *address;
    enum sim_memory memory;
    int device;
};

enum {
    SIM_THE_HOST = -1 /* in place of a device */
};

/* What happens to managed memory, by the numbers that CUPTI gives its counters and its flags. */
enum sim_paging {
    SIM_TO_DEVICE = 1,
    SIM_TO_HOST,
    SIM_HOST_FAULT,
    SIM_DEVICE_FAULT
};

enum {
    SIM_READ = 1,
    SIM_WRITE = 2,
    SIM_FOR_COHERENCE = 2,
    SIM_FOR_PREFETCH = 3
};

/* One piece of work for a stream. SIM_GRAPH spans a graph's nodes, and is reported after them. */
struct sim_work {
    enum {
        SIM_KERNEL,
        SIM_COPY,
        SIM_MEMSET,
        SIM_HOST_FUNCTION,
        SIM_GRAPH,
        SIM_PAGING, /* `size_bytes` is the counter's value, and `value` its flags */
        SIM_SWITCH  /* made by CUPTI; `value` is the operation */
    } kind;
    uint64_t duration_ns, start_ns, end_ns;
    uint64_t left_ns; /* of a kernel that follows another process's: when the last turn ended */
    uint32_t correlation_id, stream_id, graph_id;
    int device;
    bool blocking;
    bool staged; /* one half of a copy between GPUs that goes through the host */
    enum sim_paging paging;
    void (*effect)(const struct sim_work *work); /* what it does to memory */
    const char *name;
    CUlaunchConfig config;
    struct sim_place dst, src;
    size_t size_bytes;
    uint32_t value;
    CUhostFn host_function;
};

/* All are called on the submitting thread, with no lock of the driver held. */
struct sim_observer {
    void (*on_call)(struct sim_call *call, bool returning);
    void (*on_work)(const struct sim_work *work);
    uint64_t (*node_cost_ns)(void); /* what it adds to each node of a graph now */
};

SIM_EXPORT void sim_observe(const struct sim_observer *observer);
SIM_EXPORT bool sim_initialized(void);
SIM_EXPORT bool sim_any_capture(void);
SIM_EXPORT bool sim_is_idle(void);      /* every GPU has finished this process's work */
SIM_EXPORT int sim_calls_at_work(void); /* launches, copies and syncs that are under way */
SIM_EXPORT const char *sim_call_name(uint32_t id); /* NULL if there is no such call */

#endif
