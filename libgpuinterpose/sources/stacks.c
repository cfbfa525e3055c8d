#include "libgpuinterpose/sources/stacks.h"

#include <pthread.h>

#include "common/system/intern.h"
#include "libgpuinterpose/recorder/names.h"
#include "libgpuinterpose/sources/modules.h"
#include "libgpuinterpose/sources/unwinder.h"

enum {
    MAX_OWN_FRAMES = 10,
    // Names are never overwritten, so a program with endless distinct stacks needs a bound.
    MAX_STACKS = 32768,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct gpui_intern stacks;

static void define_stack(uint32_t id, void *const *frames, int count) {
    uint8_t tail[GPUI_MAX_FRAMES * 2 * GPUI_MAX_VARINT_BYTES];
    size_t size = 0;
    for (int i = 0; i < count; i++) {
        // A return address belongs to the line after the call; the byte before it is the call's.
        struct gpui_place place = gpui_place_of((uintptr_t)frames[i] - 1);
        size += gpui_varint_put(tail + size, place.module);
        size += gpui_varint_put(tail + size, place.address);
    }
    gpui_name_define(GPUI_NAME_STACK, (struct gpui_name){.id = id}, tail, size);
}

uint32_t gpui_stack_take(void) {
    void *frames[MAX_OWN_FRAMES + GPUI_MAX_FRAMES];
    int count = gpui_unwind(frames, MAX_OWN_FRAMES + GPUI_MAX_FRAMES);
    int first = 0;
    for (int i = 0; i < count && i < MAX_OWN_FRAMES; i++) {
        first = gpui_is_own_code((uintptr_t)frames[i]) ? i + 1 : first;
    }
    count = count - first < GPUI_MAX_FRAMES ? count - first : GPUI_MAX_FRAMES;
    if (count <= 0) {
        return 0;
    }
    size_t size = (size_t)count * sizeof *frames;
    pthread_mutex_lock(&lock);
    uint32_t id = gpui_intern_find(&stacks, frames + first, size);
    if (!id && stacks.count < MAX_STACKS) {
        id = gpui_intern_add(&stacks, frames + first, size);
        if (id) {
            define_stack(id, frames + first, count);
        }
    }
    pthread_mutex_unlock(&lock);
    return id;
}

void gpui_stacks_forget(void) {
    pthread_mutex_init(&lock, NULL);
    stacks = (struct gpui_intern){0};
    gpui_modules_forget();
}
