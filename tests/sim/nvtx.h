// Stands in for NVTX's headers, with the calls for ranges. It finds its tool as they do.
#ifndef SIM_NVTX_H
#define SIM_NVTX_H

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

#include "libgpuinterpose/hooks/nvtx_abi.h"

enum {
    NVTX_VERSION = 3,
    NVTX_MESSAGE_TYPE_ASCII = GPUI_NVTX_NARROW,
    NVTX_MESSAGE_TYPE_UNICODE = GPUI_NVTX_WIDE,
    NVTX_MESSAGE_TYPE_REGISTERED = GPUI_NVTX_REGISTERED,
    SIM_NVTX_SLOTS = 16,
};

typedef uint64_t nvtxRangeId_t;
typedef const void *nvtxDomainHandle_t;
typedef const void *nvtxStringHandle_t;

typedef struct {
    uint16_t version;
    uint16_t size;
    uint32_t unused[7];
    int32_t messageType;
    union {
        const char *ascii;
        const wchar_t *unicode;
        nvtxStringHandle_t registered;
    } message;
} nvtxEventAttributes_t;

static gpui_nvtx_function *sim_nvtx_functions[GPUI_NVTX_DOMAINS + 1][SIM_NVTX_SLOTS];

static int sim_nvtx_slots(enum gpui_nvtx_module module, gpui_nvtx_function ****slots,
                          unsigned *count) {
    static gpui_nvtx_function **places[GPUI_NVTX_DOMAINS + 1][SIM_NVTX_SLOTS];
    for (int slot = 1; slot < SIM_NVTX_SLOTS; slot++) {
        places[module][slot] = &sim_nvtx_functions[module][slot];
    }
    *slots = places[module];
    *count = SIM_NVTX_SLOTS;
    return 1;
}

static const void *sim_nvtx_table(uint32_t table) {
    static const struct gpui_nvtx_callbacks callbacks = {sizeof callbacks, sim_nvtx_slots};
    return table == GPUI_NVTX_CALLBACKS_TABLE ? &callbacks : NULL;
}

static void sim_nvtx_find_tool(void) {
    const char *path = getenv(GPUI_NVTX_VARIABLE);
    void *tool = path ? dlopen(path, RTLD_LAZY) : NULL;
    void *entry = tool ? dlsym(tool, GPUI_NVTX_ENTRY) : NULL;
    if (entry) {
        (__extension__(int (*)(gpui_nvtx_get_table *)) entry)(sim_nvtx_table);
    }
}

static gpui_nvtx_function *sim_nvtx_function(enum gpui_nvtx_module module, int slot) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, sim_nvtx_find_tool);
    return sim_nvtx_functions[module][slot];
}

// The tool's own types for handles differ from these in name.
#define SIM_NVTX_INLINE __attribute__((no_sanitize("undefined"))) static inline

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments bring their own
#define SIM_NVTX_CALL(type, name, module, slot, parameters, arguments, with_no_tool)               \
    SIM_NVTX_INLINE type name parameters {                                                         \
        gpui_nvtx_function *function = sim_nvtx_function(GPUI_NVTX_##module, GPUI_NVTX_##slot);    \
        return function ? ((__typeof__(name) *)function)arguments : (with_no_tool);                \
    }

// NOLINTEND(bugprone-macro-parentheses)

#define SIM_NVTX_BEGINNINGS(type, verb, VERB, with_no_tool)                                        \
    SIM_NVTX_CALL(type, nvtxRange##verb##A, CORE, VERB##_A, (const char *text), (text),            \
                  with_no_tool)                                                                    \
    SIM_NVTX_CALL(type, nvtxRange##verb##W, CORE, VERB##_W, (const wchar_t *text), (text),         \
                  with_no_tool)                                                                    \
    SIM_NVTX_CALL(type, nvtxRange##verb##Ex, CORE, VERB##_EX,                                      \
                  (const nvtxEventAttributes_t *event), (event), with_no_tool)                     \
    SIM_NVTX_CALL(type, nvtxDomainRange##verb##Ex, DOMAINS, DOMAIN_##VERB,                         \
                  (const void *domain, const nvtxEventAttributes_t *event), (domain, event),       \
                  with_no_tool)

// clang-format off
SIM_NVTX_BEGINNINGS(int, Push, PUSH, GPUI_NVTX_NO_DEPTH)
SIM_NVTX_BEGINNINGS(nvtxRangeId_t, Start, START, 0)
SIM_NVTX_CALL(int, nvtxRangePop, CORE, POP, (void), (), GPUI_NVTX_NO_DEPTH)
SIM_NVTX_CALL(int, nvtxDomainRangePop, DOMAINS, DOMAIN_POP, (const void *domain), (domain),
              GPUI_NVTX_NO_DEPTH)
SIM_NVTX_CALL(const void *, nvtxDomainCreateA, DOMAINS, CREATE_DOMAIN_A, (const char *text), (text),
              NULL)
SIM_NVTX_CALL(const void *, nvtxDomainCreateW, DOMAINS, CREATE_DOMAIN_W, (const wchar_t *text),
              (text), NULL)
SIM_NVTX_CALL(const void *, nvtxDomainRegisterStringA, DOMAINS, REGISTER_A,
              (const void *domain, const char *text), (domain, text), NULL)
SIM_NVTX_CALL(const void *, nvtxDomainRegisterStringW, DOMAINS, REGISTER_W,
              (const void *domain, const wchar_t *text), (domain, text), NULL)
// clang-format on

SIM_NVTX_INLINE void nvtxRangeEnd(nvtxRangeId_t id) {
    gpui_nvtx_function *function = sim_nvtx_function(GPUI_NVTX_CORE, GPUI_NVTX_END);
    if (function) {
        ((__typeof__(nvtxRangeEnd) *)function)(id);
    }
}

SIM_NVTX_INLINE void nvtxDomainRangeEnd(const void *domain, nvtxRangeId_t id) {
    gpui_nvtx_function *function = sim_nvtx_function(GPUI_NVTX_DOMAINS, GPUI_NVTX_DOMAIN_END);
    if (function) {
        ((__typeof__(nvtxDomainRangeEnd) *)function)(domain, id);
    }
}

#endif
