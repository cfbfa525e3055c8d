#include "libgpuinterpose/lifetime/process.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/system/clock.h"
#include "common/system/recorder_command.h"
#include "libgpuinterpose/buffers/names.h"
#include "libgpuinterpose/buffers/shared.h"
#include "libgpuinterpose/buffers/thread_recorder.h"
#include "libgpuinterpose/cuda/driver.h"
#include "libgpuinterpose/cuda/kernel_names.h"
#include "libgpuinterpose/cuda/pinned.h"
#include "libgpuinterpose/cupti/session.h"
#include "libgpuinterpose/lifetime/reapers.h"
#include "libgpuinterpose/lifetime/recorder_link.h"
#include "libgpuinterpose/nvtx/ranges.h"
#include "libgpuinterpose/stacks/stacks.h"
#include "libgpuinterpose/stacks/unwinder.h"
#include "libgpuinterpose/support/background.h"
#include "libgpuinterpose/support/fork_gate.h"
#include "libgpuinterpose/support/identity.h"
#include "libgpuinterpose/support/own_threads.h"
#include "libgpuinterpose/windows/window.h"

enum stage {
    UNTOUCHED,
    NOT_RECORDING,
    RECORDING,
    ATTACHED,
};

// A flush takes a few milliseconds, but may have to wait for a core.
#define FLUSH_PATIENCE_NS (500 * GPUI_MS)
// A signal handler that interrupted a call may hold what the flush needs.
#define INTERRUPTED_FLUSH_PATIENCE_NS (40 * GPUI_MS)

// No call of the program's waits for the driver's answers about its peers.
static void collect(bool last) {
    if (!__atomic_load_n(&gpui_shared->has_driver_view, __ATOMIC_RELAXED)) {
        gpui_ask_driver(&gpui_shared->driver_view, gpui_driver_library());
        __atomic_store_n(&gpui_shared->has_driver_view, true, __ATOMIC_RELEASE);
    }
    gpui_windows_collect(last);
    gpui_cupti_flush(last);
    gpui_pass_on_warning();
}

// The library's one thread. Its interval bounds the GPU records that a kill can lose.
static struct gpui_background flusher = {
    .name = GPUI_COLLECTOR_NAME, .work = collect, .interval_ns = 250 * GPUI_MS};

static pthread_mutex_t stage_lock = PTHREAD_MUTEX_INITIALIZER;
static enum stage stage;
static struct gpui_settings settings;
static pthread_key_t main_thread_key;
static bool has_main_thread_key;
static bool lacks_flusher; // the main thread has left, or no thread could be had

static bool owns_trace(void) {
    const struct gpui_header *header = __atomic_load_n(&gpui_trace_header, __ATOMIC_ACQUIRE);
    return header && header->pid == (uint32_t)getpid();
}

static void drain_flusher(bool last) {
    gpui_background_drain(&flusher, last,
                          gpui_inside ? INTERRUPTED_FLUSH_PATIENCE_NS : FLUSH_PATIENCE_NS);
}

void gpui_process_note_status(int status) {
    if (owns_trace()) {
        __atomic_store_n(&gpui_trace_header->exit_status_plus_one, (uint8_t)status + 1U,
                         __ATOMIC_RELAXED);
    }
}

void gpui_process_ending(enum gpui_ending ending) {
    int saved_errno = errno;
    if (owns_trace()) {
        if (ending != GPUI_ENDING_NONE) {
            drain_flusher(ending == GPUI_ENDING_EXIT);
        }
        __atomic_store_n(&gpui_trace_header->ending, ending, __ATOMIC_RELEASE);
        if (ending == GPUI_ENDING_EXIT) {
            gpui_recorder_before_exit();
        } else if (ending == GPUI_ENDING_EXEC) {
            gpui_recorder_before_exec();
        } else if (__atomic_load_n(&gpui_shared->requests.closing, __ATOMIC_RELAXED)) {
            gpui_warn_of_recorder("an exec failed after the trace was closed; the program runs on");
        }
    } else if (ending == GPUI_ENDING_EXEC) {
        gpui_recorder_allow_tracing(); // a vfork child, which may become a loader's worker
    }
    errno = saved_errno;
}

// Before the driver's and CUPTI's own exit handlers. Calls from later ones are still recorded.
static void collect_at_exit(void) {
    if (!owns_trace()) {
        return;
    }
    int saved_errno = errno;
    if (!gpui_inside) {
        gpui_inside = true;
        gpui_thread_flush_own();
        gpui_inside = false;
        gpui_ranges_pop_all();
    }
    if (__atomic_load_n(&lacks_flusher, __ATOMIC_ACQUIRE) && !gpui_inside) {
        gpui_inside = true;
        collect(true);
        gpui_inside = false;
    }
    drain_flusher(true);
    errno = saved_errno;
}

static void end_trace(void) {
    collect_at_exit();
    gpui_process_ending(GPUI_ENDING_EXIT);
}

static void end_trace_on_exit(int status, void *unused) {
    (void)unused;
    gpui_process_note_status(status);
    end_trace();
}

// A process whose main thread calls pthread_exit ends with its last thread, which must not be ours.
static void at_main_thread_exit(void *unused) {
    (void)unused;
    pthread_mutex_lock(&stage_lock);
    __atomic_store_n(&gpui_main_thread_left, true, __ATOMIC_RELEASE);
    __atomic_store_n(&lacks_flusher, stage == ATTACHED, __ATOMIC_RELEASE);
    gpui_background_stop(&flusher);
    pthread_mutex_unlock(&stage_lock);
}

static enum stage start_recording(void) {
    static struct gpui_header header;
    settings = gpui_settings_read();
    if (settings.level == GPUI_LEVEL_OFF) {
        return NOT_RECORDING;
    }
    gpui_identify(&settings, &header);
    if (!gpui_recorder_start(&header)) {
        return NOT_RECORDING;
    }
    if (settings.level == GPUI_LEVEL_AUTO) {
        gpui_windows_start(&flusher);
    }
    gpui_quick_clocks_start();
    gpui_driver_bind();
    gpui_unwinder_start();
    return RECORDING;
}

static enum stage attach_gpu(void) {
    if (!gpui_driver_describe_devices()) {
        return RECORDING;
    }
    if (settings.level == GPUI_LEVEL_FULL) {
        gpui_cupti_start(settings.cupti, settings.graph_nodes);
    } else if (settings.level == GPUI_LEVEL_AUTO) {
        gpui_windows_attach(&settings);
    }
    bool has_flusher = !gpui_main_thread_left && gpui_background_start(&flusher, getpid());
    __atomic_store_n(&lacks_flusher, !has_flusher, __ATOMIC_RELEASE);
    if (!has_flusher) {
        collect(false);
    }
    atexit(collect_at_exit);
    at_quick_exit(collect_at_exit);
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
    gpui_unwinder_in_forked_child();
    gpui_gate_after_fork(true);
    pthread_mutex_init(&stage_lock, NULL);
    watch_as_main_thread();
    gpui_ranges_after_fork();
    gpui_recorder_allow_tracing();
    if (!gpui_trace_header) {
        return;
    }
    stage = UNTOUCHED;
    flusher.running = false;
    lacks_flusher = false;
    gpui_cupti_forget();
    gpui_windows_forget();
    gpui_stacks_forget();
    gpui_kernel_names_forget();
    gpui_pinned_forget();
    gpui_thread_recorders_forget();
    gpui_names_forget();
    gpui_shared_forget();
}

static void in_forking_parent(void) {
    gpui_gate_after_fork(false);
}

__attribute__((constructor)) static void watch_process(void) {
    has_main_thread_key = pthread_key_create(&main_thread_key, at_main_thread_exit) == 0;
    watch_as_main_thread();
    pthread_atfork(gpui_gate_before_fork, in_forking_parent, in_forked_child);
    // Registered before the loader's own handler, this runs after every library's destructors.
    on_exit(end_trace_on_exit, NULL);
    at_quick_exit(end_trace);
    int saved_errno = errno;
    gpui_mark_if_reaper();
    errno = saved_errno;
}
