// The little of NVTX's binary interface that a tool needs in order to be told of ranges. It is the
// same in libnvToolsExt.so.1 and in the headers of NVTX 3.
#ifndef GPUI_HOOKS_NVTX_ABI_H
#define GPUI_HOOKS_NVTX_ABI_H

#include <stddef.h>
#include <stdint.h>

// At its first use, each copy of NVTX opens the library that this variable names, and calls this
// function of it.
#define GPUI_NVTX_VARIABLE "NVTX_INJECTION64_PATH"
#define GPUI_NVTX_ENTRY "InitializeInjectionNvtx2"

enum {
    GPUI_NVTX_CALLBACKS_TABLE = 1,
    GPUI_NVTX_NO_DEPTH = -2, // what a push or a pop returns with no tool
};

enum gpui_nvtx_module {
    GPUI_NVTX_CORE = 1,
    GPUI_NVTX_DOMAINS = 5,
};

enum gpui_nvtx_core_slot {
    GPUI_NVTX_START_EX = 4,
    GPUI_NVTX_START_A = 5,
    GPUI_NVTX_START_W = 6,
    GPUI_NVTX_END = 7,
    GPUI_NVTX_PUSH_EX = 8,
    GPUI_NVTX_PUSH_A = 9,
    GPUI_NVTX_PUSH_W = 10,
    GPUI_NVTX_POP = 11,
};

enum gpui_nvtx_domain_slot {
    GPUI_NVTX_DOMAIN_START = 2,
    GPUI_NVTX_DOMAIN_END = 3,
    GPUI_NVTX_DOMAIN_PUSH = 4,
    GPUI_NVTX_DOMAIN_POP = 5,
    GPUI_NVTX_REGISTER_A = 10,
    GPUI_NVTX_REGISTER_W = 11,
    GPUI_NVTX_CREATE_DOMAIN_A = 12,
    GPUI_NVTX_CREATE_DOMAIN_W = 13,
};

enum gpui_nvtx_message_type {
    GPUI_NVTX_NARROW = 1,
    GPUI_NVTX_WIDE = 2,
    GPUI_NVTX_REGISTERED = 3,
};

struct gpui_nvtx_attributes {
    uint16_t version;
    uint16_t size;
    uint32_t unread[7];
    int32_t message_type;
    const void *message;
};

typedef void gpui_nvtx_function(void);

struct gpui_nvtx_callbacks {
    size_t size;
    // Each slot points to where NVTX keeps the function that it calls.
    int (*get_slots)(enum gpui_nvtx_module module, gpui_nvtx_function ****slots, unsigned *count);
};

typedef const void *gpui_nvtx_get_table(uint32_t table);

#endif
