#include "libgpuinterpose/lifetime/process.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/system/clock.h"
#include "libgpuinterpose/lifetime/background.h"
#include "libgpuinterpose/lifetime/fork_gate.h"
#include "libgpuinterpose/lifetime/identity.h"
#include "libgpuinterpose/lifetime/sampling.h"
#include "libgpuinterpose/recorder/file.h"
#include "libgpuinterpose/recorder/lane.h"
#include "libgpuinterpose/recorder/names.h"
#include "libgpuinterpose/sources/cupti.h"
#include "libgpuinterpose/sources/driver.h"
#include "libgpuinterpose/sources/gpus.h"
#include "libgpuinterpose/sources/kernel_names.h"
#include "libgpuinterpose/sources/pinned.h"
#include "libgpuinterpose/sources/ranges.h"
#include "libgpuinterpose/sources/stacks.h"
#include "libgpuinterpose/sources/unwinder.h"

enum stage {
    UNTOUCHED,
    NOT_RECORDING,
    RECORDING,
    ATTACHED,
};

// Several looks in each of the analysis's windows; the kernel's counters move every 1 to 10 ms.
static struct gpui_background sampler = {.name = "gpui-sampler",
                                         .work = gpui_sample_proc,
                                         .pause_ns = gpui_proc_pause_ns,
                                         .interval_ns = 32 * GPUI_MS,
                                         .private_descriptors = true};

static struct gpui_background nvml_sampler = {.name = "gpui-nvml",
                                              .work = gpui_sample_nvml,
                                              .interval_ns = 150 * GPUI_MS,
                                              .has_own_fork_lock = true};

// Bounds the GPU records that a kill can lose. CUPTI needs the program's descriptors.
static struct gpui_background flusher = {
    .name = "gpui-cupti", .work = gpui_cupti_flush, .interval_ns = 250 * GPUI_MS};

static pthread_mutex_t stage_lock = PTHREAD_MUTEX_INITIALIZER;
static enum stage stage;
static struct gpui_settings settings;
static pthread_key_t main_thread_key;
static bool has_main_thread_key;

void gpui_process_ending(enum gpui_ending ending) {
    if (!gpui_file_header || gpui_file_header->pid != (uint32_t)getpid()) {
        return;
    }
    int saved_errno = errno;
    gpui_sampling_step_down(ending != GPUI_ENDING_NONE);
    if (ending != GPUI_ENDING_NONE) {
        gpui_background_drain(&flusher, ending == GPUI_ENDING_EXIT);
        gpui_background_drain(&nvml_sampler, ending == GPUI_ENDING_EXIT);
        gpui_background_drain(&sampler, ending == GPUI_ENDING_EXIT);
        gpui_file_warn_of_trouble();
    }
    __atomic_store_n(&gpui_file_header->ending, ending, __ATOMIC_RELEASE);
    errno = saved_errno;
}

// The file stays mapped, so calls from later exit handlers are still recorded.
static void at_exit(void) {
    gpui_lane_flush_own();
    gpui_ranges_pop_all();
    if (__atomic_load_n(&gpui_main_thread_left, __ATOMIC_ACQUIRE) && !gpui_inside) {
        gpui_inside = true;
        gpui_cupti_flush(true);
        gpui_inside = false;
    }
    gpui_process_ending(GPUI_ENDING_EXIT);
}

// A process whose main thread calls pthread_exit ends with its last thread, which must not be ours.
static void at_main_thread_exit(void *unused) {
    (void)unused;
    pthread_mutex_lock(&stage_lock);
    __atomic_store_n(&gpui_main_thread_left, true, __ATOMIC_RELEASE);
    gpui_background_stop(&flusher);
    gpui_background_stop(&nvml_sampler);
    gpui_sampling_step_down(true);
    gpui_background_drain(&sampler, false);
    gpui_background_stop(&sampler);
    pthread_mutex_unlock(&stage_lock);
}

static void start_background(struct gpui_background *background) {
    if (!gpui_main_thread_left) {
        gpui_background_start(background);
    }
    // Once for each, so that the later one runs before the driver's and CUPTI's own exit handlers.
    atexit(at_exit);
    at_quick_exit(at_exit);
}

static bool create_trace(uint32_t flags) {
    static struct gpui_header header; // too large for a small thread's stack
    gpui_identify(&settings, &header);
    header.flags |= flags;
    return gpui_file_create(settings.folder, settings.max_bytes, &header);
}

static enum stage start_recording(void) {
    settings = gpui_settings_read();
    if (settings.level == GPUI_LEVEL_OFF || !create_trace(0)) {
        return NOT_RECORDING;
    }
    gpui_quick_clocks_start();
    gpui_driver_bind();
    gpui_unwinder_start();
    start_background(&sampler);
    return RECORDING;
}

static enum stage attach_gpu(void) {
    if (!gpui_driver_describe_devices()) {
        return RECORDING;
    }
    if (settings.level == GPUI_LEVEL_FULL &&
        gpui_cupti_start(settings.cupti, settings.graph_nodes)) {
        start_background(&flusher);
    }
    start_background(&nvml_sampler);
    return ATTACHED;
}

static enum stage advance(enum stage from, enum stage (*step)(void)) {
    enum stage now = __atomic_load_n(&stage, __ATOMIC_ACQUIRE);
    if (now == from && gpui_lock_or_give_up(&stage_lock)) {
        int cancel_state = 0;
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
        now = stage == from ? step() : stage;
        __atomic_store_n(&stage, now, __ATOMIC_RELEASE);
        pthread_mutex_unlock(&stage_lock);
        pthread_setcancelstate(cancel_state, NULL);
    }
    return now;
}

enum gpui_recording gpui_process_recording(void) {
    enum stage now = advance(UNTOUCHED, start_recording);
    if (now == UNTOUCHED) {
        return GPUI_NOT_YET_RECORDING;
    }
    return now == NOT_RECORDING ? GPUI_NOT_RECORDING : GPUI_RECORDING;
}

bool gpui_process_has_trace(void) {
    return __atomic_load_n(&stage, __ATOMIC_ACQUIRE) >= RECORDING;
}

bool gpui_process_attach_gpu(void) {
    return advance(RECORDING, attach_gpu) == ATTACHED;
}

static void watch_as_main_thread(void) {
    gpui_main_thread_left = false;
    if (has_main_thread_key) {
        pthread_setspecific(main_thread_key, &stage);
    }
}

// Any lock may be held by a thread that the child does not have, so all state is dropped, not
// freed. A child that calls CUDA gets a trace of its own.
static void in_forked_child(void) {
    gpui_unwinder_after_fork(true);
    gpui_gpus_after_fork(true);
    gpui_gate_after_fork(true);
    pthread_mutex_init(&stage_lock, NULL);
    watch_as_main_thread();
    gpui_ranges_after_fork();
    if (!gpui_file_header) {
        return;
    }
    stage = UNTOUCHED;
    sampler.running = false;
    nvml_sampler.running = false;
    flusher.running = false;
    gpui_cupti_forget();
    gpui_sampling_forget();
    gpui_stacks_forget();
    gpui_kernel_names_forget();
    gpui_pinned_forget();
    gpui_lanes_forget();
    gpui_names_forget();
    gpui_file_forget();
}

static void before_fork(void) {
    gpui_gpus_before_fork(); // first, since jobs would not wait at the gate for as long
    gpui_gate_before_fork();
    gpui_unwinder_before_fork();
}

static void in_forking_parent(void) {
    gpui_unwinder_after_fork(false);
    gpui_gate_after_fork(false);
    gpui_gpus_after_fork(false);
}

static void record_host_if_asked(void) {
    const char *request = getenv(GPUI_HOST_REQUEST);
    if (!request || strtol(request, NULL, 10) != getpid()) {
        return;
    }
    settings = gpui_settings_read();
    stage = NOT_RECORDING; // of calls
    if (settings.level != GPUI_LEVEL_OFF && create_trace(GPUI_HOST_ONLY)) {
        unsetenv(GPUI_HOST_REQUEST);
        start_background(&sampler);
        start_background(&nvml_sampler);
    }
}

__attribute__((constructor)) static void watch_process(void) {
    has_main_thread_key = pthread_key_create(&main_thread_key, at_main_thread_exit) == 0;
    watch_as_main_thread();
    pthread_atfork(before_fork, in_forking_parent, in_forked_child);
    record_host_if_asked();
}
