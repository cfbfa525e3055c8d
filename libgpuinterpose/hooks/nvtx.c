#include "libgpuinterpose/hooks/nvtx.h"

#include "libgpuinterpose/nvtx/range_names.h"
#include "libgpuinterpose/nvtx/ranges.h"

// The handles of domains and of registered strings are both names.
static const struct gpui_range_name *name_in(const struct gpui_nvtx_attributes *attributes) {
    if (!attributes || attributes->size < sizeof *attributes) {
        return NULL;
    }
    switch (attributes->message_type) {
    case GPUI_NVTX_NARROW:
        return gpui_range_name(attributes->message);
    case GPUI_NVTX_WIDE:
        return gpui_range_name_wide(attributes->message);
    case GPUI_NVTX_REGISTERED:
        return gpui_range_name_at(attributes->message);
    default:
        return NULL;
    }
}

static uint64_t start_in_domain(const void *domain, const struct gpui_nvtx_attributes *attributes) {
    return gpui_range_start(gpui_range_name_at(domain), name_in(attributes));
}

static uint64_t start_ex(const struct gpui_nvtx_attributes *attributes) {
    return gpui_range_start(NULL, name_in(attributes));
}

static uint64_t start_narrow(const char *text) {
    return gpui_range_start(NULL, gpui_range_name(text));
}

static uint64_t start_wide(const wchar_t *text) {
    return gpui_range_start(NULL, gpui_range_name_wide(text));
}

static void end_in_domain(const void *domain, uint64_t id) {
    (void)domain;
    gpui_range_end(id);
}

// Pushes and pops answer as they do with no tool, in case the program prints that.
static int push(const void *domain, const struct gpui_range_name *name) {
    gpui_range_push(gpui_range_name_at(domain), name);
    return GPUI_NVTX_NO_DEPTH;
}

static int push_in_domain(const void *domain, const struct gpui_nvtx_attributes *attributes) {
    return push(domain, name_in(attributes));
}

static int push_ex(const struct gpui_nvtx_attributes *attributes) {
    return push(NULL, name_in(attributes));
}

static int push_narrow(const char *text) {
    return push(NULL, gpui_range_name(text));
}

static int push_wide(const wchar_t *text) {
    return push(NULL, gpui_range_name_wide(text));
}

static int pop_in_domain(const void *domain) {
    gpui_range_pop(gpui_range_name_at(domain));
    return GPUI_NVTX_NO_DEPTH;
}

static int pop(void) {
    return pop_in_domain(NULL);
}

static const void *register_narrow(const void *domain, const char *text) {
    (void)domain;
    return gpui_range_name(text);
}

static const void *register_wide(const void *domain, const wchar_t *text) {
    (void)domain;
    return gpui_range_name_wide(text);
}

#define ROW(module, slot, function)                                                                \
    { GPUI_NVTX_##module, GPUI_NVTX_##slot, (gpui_nvtx_function *)(function) }

static const struct {
    enum gpui_nvtx_module module;
    unsigned slot;
    gpui_nvtx_function *function;
} hooks[] = {
    ROW(CORE, START_EX, start_ex),
    ROW(CORE, START_A, start_narrow),
    ROW(CORE, START_W, start_wide),
    ROW(CORE, END, gpui_range_end),
    ROW(CORE, PUSH_EX, push_ex),
    ROW(CORE, PUSH_A, push_narrow),
    ROW(CORE, PUSH_W, push_wide),
    ROW(CORE, POP, pop),
    ROW(DOMAINS, DOMAIN_START, start_in_domain),
    ROW(DOMAINS, DOMAIN_END, end_in_domain),
    ROW(DOMAINS, DOMAIN_PUSH, push_in_domain),
    ROW(DOMAINS, DOMAIN_POP, pop_in_domain),
    ROW(DOMAINS, REGISTER_A, register_narrow),
    ROW(DOMAINS, REGISTER_W, register_wide),
    ROW(DOMAINS, CREATE_DOMAIN_A, gpui_range_name),
    ROW(DOMAINS, CREATE_DOMAIN_W, gpui_range_name_wide),
};

int gpui_nvtx_attach(gpui_nvtx_get_table *get_table) {
    const struct gpui_nvtx_callbacks *callbacks = get_table(GPUI_NVTX_CALLBACKS_TABLE);
    if (!callbacks || callbacks->size < sizeof *callbacks) {
        return 0;
    }
    for (size_t i = 0; i < sizeof hooks / sizeof *hooks; i++) {
        gpui_nvtx_function ***slots = NULL;
        unsigned count = 0;
        if (callbacks->get_slots(hooks[i].module, &slots, &count) && hooks[i].slot < count &&
            slots[hooks[i].slot]) {
            *slots[hooks[i].slot] = hooks[i].function;
        }
    }
    return 1;
}
