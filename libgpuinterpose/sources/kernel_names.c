#include "libgpuinterpose/sources/kernel_names.h"

#include <pthread.h>
#include <string.h>

#include "common/system/intern.h"
#include "libgpuinterpose/recorder/names.h"
#include "libgpuinterpose/sources/driver.h"

// A cache entry is one word, so that it needs no lock: the top of the handle's hash, then the id.
enum {
    CACHE_ENTRIES = 4096,
    ID_MASK = (1 << 24) - 1,
};

static struct {
    pthread_mutex_t lock;
    struct gpui_intern learned; // by handle; value: name << 1 | is a CUkernel
    uint64_t cache[CACHE_ENTRIES];
} kernels = {.lock = PTHREAD_MUTEX_INITIALIZER};

uint32_t gpui_kernel_name(uint64_t handle, bool accepted) {
    uint64_t hash = gpui_hash(&handle, sizeof handle);
    uint64_t *entry = &kernels.cache[hash % CACHE_ENTRIES];
    uint64_t tag = hash & ~(uint64_t)ID_MASK;
    uint64_t cached = __atomic_load_n(entry, __ATOMIC_RELAXED);
    if ((cached ^ tag) <= ID_MASK) {
        return (uint32_t)(cached & ID_MASK);
    }
    pthread_mutex_lock(&kernels.lock);
    uint32_t index = gpui_intern_find(&kernels.learned, &handle, sizeof handle);
    uint64_t learned = index ? kernels.learned.entries[index - 1].value : 0;
    pthread_mutex_unlock(&kernels.lock);

    uint32_t name = accepted ? gpui_name_text(gpui_driver_kernel_name(handle, learned & 1)) : 0;
    name = name ? name : (uint32_t)(learned >> 1);
    if (accepted && name <= ID_MASK) {
        __atomic_store_n(entry, tag | name, __ATOMIC_RELAXED);
    }
    return name;
}

void gpui_kernel_names_learn(uint64_t handle, uint32_t name, bool is_kernel_handle) {
    pthread_mutex_lock(&kernels.lock);
    uint32_t index = gpui_intern_add(&kernels.learned, &handle, sizeof handle);
    if (index) {
        kernels.learned.entries[index - 1].value = (uint64_t)name << 1 | is_kernel_handle;
    }
    pthread_mutex_unlock(&kernels.lock);
}

void gpui_kernel_names_invalidate(void) {
    for (int i = 0; i < CACHE_ENTRIES; i++) {
        __atomic_store_n(&kernels.cache[i], 0, __ATOMIC_RELAXED);
    }
}

void gpui_kernel_names_forget(void) {
    memset(&kernels, 0, sizeof kernels);
    pthread_mutex_init(&kernels.lock, NULL);
}
