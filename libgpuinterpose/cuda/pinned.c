#include "libgpuinterpose/cuda/pinned.h"

#include <pthread.h>

#include "common/system/hot.h"

enum {
    // A smaller one holds a flag or a result, and is not worth a look at every launch.
    MIN_BYTES = 4096,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static struct gpui_pinned load(size_t at) {
    return (struct gpui_pinned){
        __atomic_load_n(&gpui_shared->pinned[at].start, __ATOMIC_RELAXED),
        __atomic_load_n(&gpui_shared->pinned[at].bytes, __ATOMIC_RELAXED),
        __atomic_load_n(&gpui_shared->pinned[at].host_start, __ATOMIC_RELAXED)};
}

static void store(size_t at, struct gpui_pinned buffer) {
    __atomic_store_n(&gpui_shared->pinned[at].start, buffer.start, __ATOMIC_RELAXED);
    __atomic_store_n(&gpui_shared->pinned[at].bytes, buffer.bytes, __ATOMIC_RELAXED);
    __atomic_store_n(&gpui_shared->pinned[at].host_start, buffer.host_start, __ATOMIC_RELAXED);
}

// Drops those that were pinned at `host_start`, and those that a destroyed context left in the way.
static void drop(uint64_t host_start, struct gpui_pinned room) {
    size_t kept = 0;
    for (size_t i = 0; i < gpui_shared->pinned_count; i++) {
        bool in_the_way = gpui_shared->pinned[i].start < room.start + room.bytes &&
                          room.start < gpui_shared->pinned[i].start + gpui_shared->pinned[i].bytes;
        if (gpui_shared->pinned[i].host_start != host_start && !in_the_way) {
            store(kept++, gpui_shared->pinned[i]);
        }
    }
    __atomic_store_n(&gpui_shared->pinned_count, kept, __ATOMIC_RELAXED);
}

static void insert(struct gpui_pinned buffer) {
    pthread_mutex_lock(&lock);
    drop(0, buffer);
    if (gpui_shared->pinned_count < GPUI_MAX_PINNED_BUFFERS) {
        size_t at = gpui_shared->pinned_count;
        for (; at && gpui_shared->pinned[at - 1].start > buffer.start; at--) {
            store(at, gpui_shared->pinned[at - 1]);
        }
        store(at, buffer);
        __atomic_store_n(&gpui_shared->pinned_count, gpui_shared->pinned_count + 1,
                         __ATOMIC_RELAXED);
    }
    pthread_mutex_unlock(&lock);
}

void gpui_pinned_add(uint64_t host_start, uint64_t bytes) {
    if (bytes >= MIN_BYTES) {
        insert((struct gpui_pinned){host_start, bytes, host_start});
    }
}

void gpui_pinned_remove(uint64_t host_start) {
    pthread_mutex_lock(&lock);
    drop(host_start, (struct gpui_pinned){0});
    pthread_mutex_unlock(&lock);
}

void gpui_pinned_alias(uint64_t host_address, uint64_t device_address) {
    struct gpui_pinned buffer;
    if (host_address != device_address && gpui_pinned_find(host_address, &buffer)) {
        buffer.start += device_address - host_address;
        insert(buffer);
    }
}

GPUI_HOT bool gpui_any_pinned(void) {
    return __atomic_load_n(&gpui_shared->pinned_count, __ATOMIC_RELAXED) != 0;
}

bool gpui_pinned_find(uint64_t address, struct gpui_pinned *found) {
    size_t low = 0;
    for (size_t high = __atomic_load_n(&gpui_shared->pinned_count, __ATOMIC_RELAXED); low < high;) {
        size_t middle = (low + high) / 2;
        if (__atomic_load_n(&gpui_shared->pinned[middle].start, __ATOMIC_RELAXED) <= address) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    *found = low ? load(low - 1) : (struct gpui_pinned){0};
    return address - found->start < found->bytes;
}

void gpui_pinned_forget(void) {
    pthread_mutex_init(&lock, NULL);
}
