#include "libgpuinterpose/cuda/kernel_arguments.h"

#include <string.h>

#include "common/format/codec.h"
#include "common/system/cuda_abi.h"
#include "common/system/hot.h"
#include "common/system/intern.h"
#include "libgpuinterpose/buffers/shared.h"
#include "libgpuinterpose/cuda/driver.h"
#include "libgpuinterpose/cuda/pinned.h"

enum {
    // Larger structures are often arrays with unused slots, in which old pointers linger.
    MAX_ARGUMENT_BYTES = 128,
    MAX_ARGUMENTS = 64,
    MAX_BUFFERS = 8,
    CACHE_ENTRIES = 1024,
    // A look costs several times as much as all the rest of a launch's record.
    LOOKS_AT_FIRST = 128,
    SAMPLE_INTERVAL = 32,
    USES_HOST_MEMORY = UINT8_MAX,
    WATCHED_KERNELS = 4096,
};

struct layout {
    uint64_t function;
    uint64_t count;
    uint64_t is_kernel_handle;
    uint64_t first_bytes;
    uint64_t last_bytes; // of the last argument, with its offset
    uint8_t words[MAX_ARGUMENTS];
};

// Whoever holds an entry's flag has it to itself. Others do not wait, but ask the driver again.
static struct entry {
    bool taken;
    uint64_t era;
    struct layout layout;
} cache[CACHE_ENTRIES];
static uint64_t era = 1;

// By the kernel's name: the looks that found nothing, or USES_HOST_MEMORY.
static uint8_t fruitless_looks[WATCHED_KERNELS];

GPUI_HOT bool gpui_arguments_are_due(uint64_t name, uint32_t draw) {
    uint8_t *looks = &fruitless_looks[name % WATCHED_KERNELS];
    uint8_t seen = __atomic_load_n(looks, __ATOMIC_RELAXED);
    if (seen < LOOKS_AT_FIRST) {
        __atomic_compare_exchange_n(looks, &seen, seen + 1, false, __ATOMIC_RELAXED,
                                    __ATOMIC_RELAXED);
    }
    return seen != LOOKS_AT_FIRST || (draw >> 16) % SAMPLE_INTERVAL == 0;
}

void gpui_kernel_arguments_look_again(void) {
    for (size_t i = 0; i < WATCHED_KERNELS; i++) {
        if (__atomic_load_n(&fruitless_looks[i], __ATOMIC_RELAXED) != USES_HOST_MEMORY) {
            __atomic_store_n(&fruitless_looks[i], 0, __ATOMIC_RELAXED);
        }
    }
}

struct search {
    struct gpui_call *call;
    uint64_t found[MAX_BUFFERS];
    size_t count;
    uint64_t largest_bytes;
};

static void examine(struct search *search, const char *bytes, size_t words) {
    for (size_t i = 0; bytes && i < words && search->count < MAX_BUFFERS; i++) {
        uint64_t pointer = 0;
        memcpy(&pointer, bytes + i * sizeof pointer, sizeof pointer);
        struct gpui_pinned buffer;
        bool is_new = gpui_pinned_find(pointer, &buffer);
        for (size_t j = 0; is_new && j < search->count; j++) {
            is_new = search->found[j] != buffer.host_start;
        }
        // The driver has the last word: a context that is destroyed frees its buffers unseen.
        if (is_new && gpui_driver_locate(pointer).memory == GPUI_MEMORY_PINNED) {
            search->found[search->count++] = buffer.host_start;
            __atomic_store_n(&fruitless_looks[search->call->name % WATCHED_KERNELS],
                             USES_HOST_MEMORY, __ATOMIC_RELAXED);
            search->call->source = GPUI_MEMORY_PINNED;
            search->call->bytes += buffer.bytes;
            if (buffer.bytes > search->largest_bytes) {
                search->largest_bytes = buffer.bytes;
                search->call->object = buffer.host_start;
            }
        }
    }
}

static struct layout ask_layout(uint64_t function) {
    struct layout layout = {.function = function};
    struct gpui_argument_place place;
    int result = gpui_driver_argument(function, false, 0, &place);
    if (result == GPUI_CU_NOT_FOUND || result == GPUI_CU_NOT_SUPPORTED) {
        __atomic_fetch_or(&gpui_trace_header->flags, GPUI_NO_KERNEL_ARGUMENTS, __ATOMIC_RELAXED);
    }
    layout.is_kernel_handle = result != GPUI_CU_SUCCESS && result != GPUI_CU_INVALID_VALUE;
    while (layout.count < MAX_ARGUMENTS &&
           gpui_driver_argument(function, layout.is_kernel_handle, layout.count, &place) ==
               GPUI_CU_SUCCESS) {
        layout.first_bytes = layout.count ? layout.first_bytes : place.bytes;
        bool may_point = place.bytes <= MAX_ARGUMENT_BYTES && place.offset % sizeof(void *) == 0;
        layout.words[layout.count++] = may_point ? (uint8_t)(place.bytes / sizeof(void *)) : 0;
        layout.last_bytes = place.offset << 16 | place.bytes;
    }
    return layout;
}

// A handle that was reused with no unload in our sight must not lead past the end of the arguments.
static bool still_fits(const struct layout *layout) {
    struct gpui_argument_place place;
    return !layout->count || (gpui_driver_argument(layout->function, layout->is_kernel_handle,
                                                   layout->count - 1, &place) == GPUI_CU_SUCCESS &&
                              (place.offset << 16 | place.bytes) == layout->last_bytes);
}

static struct layout layout_of(uint64_t function) {
    struct entry *entry = &cache[gpui_hash(&function, sizeof function) % CACHE_ENTRIES];
    if (__atomic_test_and_set(&entry->taken, __ATOMIC_ACQUIRE)) {
        return ask_layout(function);
    }
    uint64_t now = __atomic_load_n(&era, __ATOMIC_RELAXED);
    if (entry->era != now || entry->layout.function != function || !still_fits(&entry->layout)) {
        entry->layout = ask_layout(function);
        entry->era = now;
    }
    struct layout layout = entry->layout;
    __atomic_clear(&entry->taken, __ATOMIC_RELEASE);
    return layout;
}

// The list has pairs of a key and a value, and ends with a null key.
static struct gpui_bytes packed_arguments(void *const *extra) {
    const uint8_t *buffer = NULL;
    const size_t *size = NULL;
    for (; extra && *extra; extra += 2) {
        buffer = (uintptr_t)extra[0] == GPUI_CU_EXTRA_BUFFER ? extra[1] : buffer;
        size = (uintptr_t)extra[0] == GPUI_CU_EXTRA_BUFFER_SIZE ? extra[1] : size;
    }
    return (struct gpui_bytes){buffer, buffer && size ? *size : 0};
}

uint64_t gpui_first_argument(uint64_t function, void *const *arguments, void *const *extra) {
    struct gpui_bytes first = packed_arguments(extra);
    if (arguments) {
        struct layout layout = layout_of(function);
        first = (struct gpui_bytes){layout.count ? arguments[0] : NULL, layout.first_bytes};
    }
    uint64_t word = 0;
    if (first.data && first.size >= sizeof word) {
        memcpy(&word, first.data, sizeof word);
    }
    return word;
}

void gpui_find_host_arguments(uint64_t function, void *const *arguments, void *const *extra,
                              struct gpui_call *call) {
    struct search search = {.call = call};
    if (!arguments) {
        struct gpui_bytes packed = packed_arguments(extra);
        examine(&search, (const char *)packed.data,
                packed.size <= MAX_ARGUMENT_BYTES ? packed.size / sizeof(void *) : 0);
        return;
    }
    struct layout layout = layout_of(function);
    for (size_t i = 0; i < layout.count; i++) {
        examine(&search, arguments[i], layout.words[i]);
    }
}

void gpui_kernel_arguments_invalidate(void) {
    __atomic_fetch_add(&era, 1, __ATOMIC_RELAXED);
}
