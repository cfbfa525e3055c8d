#include "libgpuinterpose/lifetime/process.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/system/clock.h"
#include "libgpuinterpose/lifetime/background.h"
#include "libgpuinterpose/lifetime/identity.h"
#include "libgpuinterpose/recorder/file.h"
#include "libgpuinterpose/recorder/lane.h"
#include "libgpuinterpose/recorder/names.h"
#include "libgpuinterpose/sources/cupti.h"
#include "libgpuinterpose/sources/driver.h"
#include "libgpuinterpose/sources/kernel_names.h"
#include "libgpuinterpose/sources/stacks.h"
#include "libgpuinterpose/sources/threads.h"
#include "libgpuinterpose/sources/unwinder.h"

enum stage {
    UNTOUCHED,
    NOT_RECORDING,
    RECORDING,
    ATTACHED,
};

static void sample(bool last) {
    gpui_threads_sample(last);
    __atomic_store_n(&gpui_file_header->alive_ns, gpui_now_ns(), __ATOMIC_RELAXED);
}

// Several looks in each of the analysis's windows; the kernel's counters move every 1 to 10 ms.
static struct gpui_background sampler = {.name = "gpui-sampler",
                                         .work = sample,
                                         .interval_ns = 25 * GPUI_MS,
                                         .private_descriptors = true};

// Bounds the GPU records that a kill can lose. CUPTI needs the program's descriptors.
static struct gpui_background flusher = {
    .name = "gpui-cupti", .work = gpui_cupti_flush, .interval_ns = 250 * GPUI_MS};

static pthread_mutex_t stage_lock = PTHREAD_MUTEX_INITIALIZER;
static enum stage stage;
static struct gpui_settings settings;
static bool forked;

void gpui_process_ending(enum gpui_ending ending) {
    if (!gpui_file_header || gpui_file_header->pid != (uint32_t)getpid()) {
        return;
    }
    int saved_errno = errno;
    if (ending != GPUI_ENDING_NONE) {
        gpui_background_drain(&flusher, ending == GPUI_ENDING_EXIT);
        gpui_background_drain(&sampler, ending == GPUI_ENDING_EXIT);
    }
    __atomic_store_n(&gpui_file_header->ending, ending, __ATOMIC_RELEASE);
    errno = saved_errno;
}

// The file stays mapped, so calls from later exit handlers are still recorded.
static void at_exit(void) {
    gpui_lane_flush_own();
    gpui_process_ending(GPUI_ENDING_EXIT);
}

static enum stage start_recording(void) {
    settings = gpui_settings_read();
    if (settings.level == GPUI_LEVEL_OFF) {
        return NOT_RECORDING;
    }
    static struct gpui_header header; // too large for a small thread's stack
    gpui_identify(&settings, &header);
    if (!gpui_file_create(settings.folder, settings.max_bytes, &header)) {
        return NOT_RECORDING;
    }
    gpui_driver_bind();
    gpui_unwinder_start(forked);
    gpui_background_start(&sampler);
    atexit(at_exit);
    return RECORDING;
}

static enum stage attach_gpu(void) {
    if (!gpui_driver_describe_devices()) {
        return RECORDING;
    }
    if (settings.level == GPUI_LEVEL_FULL &&
        gpui_cupti_start(settings.cupti, settings.graph_nodes)) {
        gpui_background_start(&flusher);
        // Again, to run before the exit handlers that the driver and CUPTI have just registered.
        atexit(at_exit);
    }
    return ATTACHED;
}

static enum stage advance(enum stage from, enum stage (*step)(void)) {
    enum stage now = __atomic_load_n(&stage, __ATOMIC_ACQUIRE);
    if (now == from) {
        int cancel_state = 0;
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
        pthread_mutex_lock(&stage_lock);
        now = stage == from ? step() : stage;
        __atomic_store_n(&stage, now, __ATOMIC_RELEASE);
        pthread_mutex_unlock(&stage_lock);
        pthread_setcancelstate(cancel_state, NULL);
    }
    return now;
}

bool gpui_process_recording(void) {
    return advance(UNTOUCHED, start_recording) != NOT_RECORDING;
}

void gpui_process_attach_gpu(void) {
    advance(RECORDING, attach_gpu);
}

// Any lock may be held by a thread that the child does not have, so all state is dropped, not
// freed. A child that calls CUDA gets a trace of its own.
static void in_forked_child(void) {
    forked = true;
    pthread_mutex_init(&stage_lock, NULL);
    if (!gpui_file_header) {
        return;
    }
    stage = UNTOUCHED;
    sampler.running = false;
    flusher.running = false;
    gpui_cupti_forget();
    gpui_threads_forget();
    gpui_stacks_forget();
    gpui_kernel_names_forget();
    gpui_lanes_forget();
    gpui_names_forget();
    gpui_file_forget();
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(NULL, NULL, in_forked_child);
}
