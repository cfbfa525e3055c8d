// The leading fields of CUPTI's records, which are the same from CUDA 11.8 to 13. tests/checks
// checks every offset and value against the real headers.
#ifndef GPUI_CUPTI_CUPTI_ABI_H
#define GPUI_CUPTI_CUPTI_ABI_H

#include <stdint.h>

enum {
    GPUI_CUPTI_SUCCESS = 0,
    GPUI_CUPTI_DRIVER_DOMAIN = 1,
    GPUI_CUPTI_API_ENTER = 0,
    GPUI_CUPTI_FLUSH_FORCED = 1,
    GPUI_CUPTI_SWITCH_OUT = 2,
    GPUI_CUPTI_EACH_DEVICE = 1,
    GPUI_CUPTI_ASKED_FOR = 1,
    GPUI_CUPTI_EVICTED = 4,
    GPUI_CUPTI_FIRST_WITH_SWITCHES = 130200,
};

enum gpui_cupti_kind {
    GPUI_CUPTI_MEMCPY = 1,
    GPUI_CUPTI_MEMSET = 2,
    GPUI_CUPTI_CONCURRENT_KERNEL = 10,
    GPUI_CUPTI_PEER_MEMCPY = 22,
    GPUI_CUPTI_MIGRATION = 25,
    GPUI_CUPTI_GRAPH_TRACE = 51,
    GPUI_CUPTI_CONTEXT_SWITCH = 57, // since CUPTI 13.2
};

enum gpui_cupti_memory {
    GPUI_CUPTI_PAGEABLE = 1,
    GPUI_CUPTI_PINNED,
    GPUI_CUPTI_DEVICE,
    GPUI_CUPTI_ARRAY,
    GPUI_CUPTI_MANAGED,
    GPUI_CUPTI_DEVICE_STATIC,
    GPUI_CUPTI_MANAGED_STATIC,
};

enum gpui_cupti_counter {
    GPUI_CUPTI_TO_GPU = 1,
    GPUI_CUPTI_TO_HOST = 2,
    GPUI_CUPTI_HOST_FAULT = 3,
    GPUI_CUPTI_GPU_FAULT = 4,
    GPUI_CUPTI_BETWEEN_GPUS = 8,
};

struct gpui_cupti_counter_request {
    uint32_t scope;
    uint32_t counter;
    uint32_t device;
    uint32_t enable;
};

struct gpui_cupti_migration {
    uint32_t kind;
    uint32_t counter;
    uint64_t value;
    uint64_t start_ns;
    uint64_t end_ns;
    uint64_t address;
    uint32_t ids[4];
    uint32_t flags;
};

struct gpui_cupti_kernel {
    uint32_t kind;
    uint32_t configuration[3];
    uint64_t start_ns;
    uint64_t end_ns;
    uint64_t completed_ns;
    uint32_t device;
    uint32_t context;
    uint32_t stream;
    uint32_t grid_and_block[6];
    uint32_t memory_sizes[4];
    uint32_t correlation;
    uint64_t grid_id;
    const char *name;
};

// Copies, peer copies and memsets. A memset has its value in place of the four bytes after `kind`.
struct gpui_cupti_transfer {
    uint32_t kind;
    uint8_t direction;
    uint8_t source;
    uint8_t destination;
    uint8_t flags;
    uint64_t bytes;
    uint64_t start_ns;
    uint64_t end_ns;
    uint32_t device;
    uint32_t context;
    uint32_t stream;
    uint32_t correlation; // not in peer copies
    uint32_t peers[3];    // from here on, only in peer copies
    uint32_t peer_correlation;
};

struct gpui_cupti_graph {
    uint32_t kind;
    uint32_t correlation;
    uint64_t start_ns;
    uint64_t end_ns;
    uint32_t device;
    uint32_t graph;
    uint32_t context;
    uint32_t stream;
};

struct gpui_cupti_switch {
    uint32_t kind;
    uint32_t context;
    uint64_t time_ns;
    uint32_t operation;
};

struct gpui_cupti_callback {
    uint32_t site;
    const char *function_name;
    const void *parameters;
    void *return_value;
    const char *symbol_name;
    void *context;
    uint32_t context_id;
    uint64_t *user_data;
    uint32_t correlation;
};

#endif
