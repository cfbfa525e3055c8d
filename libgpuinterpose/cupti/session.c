#include "libgpuinterpose/cupti/session.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/system/clock.h"
#include "common/system/cupti_versions.h"
#include "common/system/dynamic.h"
#include "common/system/hot.h"
#include "libgpuinterpose/buffers/names.h"
#include "libgpuinterpose/buffers/shared.h"
#include "libgpuinterpose/cuda/driver.h"
#include "libgpuinterpose/cupti/contexts.h"
#include "libgpuinterpose/cupti/cupti_abi.h"
#include "libgpuinterpose/cupti/library.h"
#include "libgpuinterpose/cupti/migrations.h"
#include "libgpuinterpose/cupti/pending_buffers.h"
#include "libgpuinterpose/cupti/records.h"
#include "libgpuinterpose/cupti/turns.h"

enum {
    // Ids are looked up by name, so this need only exceed CUPTI's highest (about 850 in CUDA 13).
    CALLBACK_ID_LIMIT = 2048,
};

typedef void api_callback(void *user, int domain, uint32_t id, const void *data);
typedef void buffer_requested(uint8_t **buffer, size_t *size, size_t *max_records);
typedef void buffer_completed(void *context, uint32_t stream, uint8_t *buffer, size_t size,
                              size_t valid_size);

static struct {
    int (*version)(uint32_t *version);
    int (*result_string)(int result, const char **text);
    int (*subscribe)(void **subscriber, api_callback *callback, void *user);
    int (*unsubscribe)(void *subscriber);
    int (*callback_name)(int domain, uint32_t id, const char **name);
    int (*enable_callback)(uint32_t enable, void *subscriber, int domain, uint32_t id);
    int (*register_clock)(uint64_t (*clock)(void));
    int (*register_buffers)(buffer_requested *requested, buffer_completed *completed);
    int (*enable)(int kind);
    int (*disable)(int kind);
    int (*flush)(uint32_t flags);
    int (*next_record)(uint8_t *buffer, size_t valid_size, void **record);
    int (*dropped_records)(void *context, uint32_t stream, size_t *count);
    int (*finalise)(void);
    int (*request_counters)(struct gpui_cupti_counter_request *requests, uint32_t count);
} cupti;

// While GRAPH_TRACE is on, CUPTI times a graph as a whole and not its nodes.
static const int activity_kinds[] = {GPUI_CUPTI_CONCURRENT_KERNEL, GPUI_CUPTI_MEMCPY,
                                     GPUI_CUPTI_MEMSET, GPUI_CUPTI_PEER_MEMCPY,
                                     GPUI_CUPTI_GRAPH_TRACE};

static pthread_mutex_t control_lock = PTHREAD_MUTEX_INITIALIZER;
static bool active;
static bool migrations_asked;
static const char *unavailable; // why CUPTI must not be started
static const char taken[] = "another profiler in the program took CUPTI";
static void *subscriber;
static bool is_disabled; // but may still hold records
static int lent_buffers;
static uint32_t device_count_id; // of that call's callback
static GPUI_THREAD_LOCAL bool is_finalising;

static pthread_mutex_t writer_lock = PTHREAD_MUTEX_INITIALIZER;
static struct gpui_writer writer;

GPUI_THREAD_LOCAL uint32_t gpui_cupti_correlation;

GPUI_HOT static void on_driver_call(void *user, int domain, uint32_t id, const void *data) {
    (void)user, (void)id;
    const struct gpui_cupti_callback *call = data;
    if (domain != GPUI_CUPTI_DRIVER_DOMAIN) {
        return;
    }
    if (call->site == GPUI_CUPTI_API_ENTER) {
        gpui_cupti_correlation =
            gpui_cupti_correlation ? gpui_cupti_correlation : call->correlation;
        gpui_cupti_note_context((uintptr_t)call->context);
    } else if (is_finalising) {
        is_finalising = cupti.finalise() != GPUI_CUPTI_SUCCESS;
    }
}

static void on_buffer_requested(uint8_t **buffer, size_t *size, size_t *max_records) {
    gpui_cupti_give_buffer(buffer, size, max_records);
    __atomic_fetch_add(&lent_buffers, *buffer != NULL, __ATOMIC_RELAXED);
}

static void on_buffer_completed(void *context, uint32_t stream, uint8_t *buffer, size_t size,
                                size_t valid_size) {
    (void)size;
    if (!gpui_trace_header) { // CUPTI's exit handler, in a forked child
        return;
    }
    pthread_mutex_lock(&writer_lock);
    gpui_cupti_take_back(buffer, valid_size, cupti.next_record, &writer);
    __atomic_fetch_sub(&lent_buffers, buffer != NULL, __ATOMIC_RELAXED);
    size_t dropped = 0;
    if (cupti.dropped_records &&
        cupti.dropped_records(context, stream, &dropped) == GPUI_CUPTI_SUCCESS) {
        gpui_trace_header->cupti_dropped += dropped;
    }
    pthread_mutex_unlock(&writer_lock);
}

bool gpui_fall_back(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(gpui_trace_header->light_reason, sizeof gpui_trace_header->light_reason, format,
              arguments);
    va_end(arguments);
    gpui_trace_header->light_from_ns = gpui_now_ns();
    if (gpui_trace_header->level == GPUI_LEVEL_FULL) {
        gpui_trace_header->level = GPUI_LEVEL_LIGHT;
    }
    return false;
}

static bool accepted(int result, const char *request) {
    if (result == GPUI_CUPTI_SUCCESS) {
        return true;
    }
    const char *text = NULL;
    if (cupti.result_string) {
        cupti.result_string(result, &text);
    }
    return gpui_fall_back("CUPTI refused to %s: %s (%d)", request, text ? text : "error", result);
}

static bool bind(void *library) {
    (void)GPUI_BIND(cupti.result_string, library, "cuptiGetResultString");
    (void)GPUI_BIND(cupti.finalise, library, "cuptiFinalize");
    (void)GPUI_BIND(cupti.dropped_records, library, "cuptiActivityGetNumDroppedRecords");
    (void)GPUI_BIND(cupti.request_counters, library, "cuptiActivityConfigureUnifiedMemoryCounter");
    return GPUI_BIND(cupti.version, library, "cuptiGetVersion") &&
           GPUI_BIND(cupti.subscribe, library, "cuptiSubscribe") &&
           GPUI_BIND(cupti.unsubscribe, library, "cuptiUnsubscribe") &&
           GPUI_BIND(cupti.callback_name, library, "cuptiGetCallbackName") &&
           GPUI_BIND(cupti.enable_callback, library, "cuptiEnableCallback") &&
           GPUI_BIND(cupti.register_clock, library, "cuptiActivityRegisterTimestampCallback") &&
           GPUI_BIND(cupti.register_buffers, library, "cuptiActivityRegisterCallbacks") &&
           GPUI_BIND(cupti.enable, library, "cuptiActivityEnable") &&
           GPUI_BIND(cupti.disable, library, "cuptiActivityDisable") &&
           GPUI_BIND(cupti.flush, library, "cuptiActivityFlushAll") &&
           GPUI_BIND(cupti.next_record, library, "cuptiActivityGetNextRecord");
}

static bool load(const char *chosen) {
    void *library = gpui_cupti_open(chosen, gpui_trace_header->driver_version);
    if (!library && chosen) {
        return gpui_fall_back("CUPTI could not be loaded from GPUI_CUPTI=%s", chosen);
    }
    if (!library) {
        return gpui_fall_back("CUPTI was not found; set GPUI_CUPTI to the path of libcupti.so");
    }
    if (!bind(library)) {
        return gpui_fall_back("this CUPTI lacks a needed function; use that of CUDA 11.8 to 13");
    }
    uint32_t version = 0;
    cupti.version(&version);
    gpui_trace_header->cupti_version = version;
    return gpui_cupti_version_known(version) ||
           gpui_fall_back("CUPTI version %u is unknown; use that of CUDA 11.8 to 13", version);
}

// Only calls that make GPU work need an id; a callback on any other would be pure cost.
static void enable_correlation(void) {
    for (uint32_t id = 1; id < CALLBACK_ID_LIMIT; id++) {
        const char *name = NULL;
        if (cupti.callback_name(GPUI_CUPTI_DRIVER_DOMAIN, id, &name) != GPUI_CUPTI_SUCCESS ||
            !name) {
            continue;
        }
        device_count_id = strcmp(name, "cuDeviceGetCount") == 0 ? id : device_count_id;
        int api = gpui_api_find(name);
        if (api >= 0 && gpui_op_kind(gpui_apis[api].op) <= GPUI_CALL_COPY) {
            cupti.enable_callback(1, subscriber, GPUI_CUPTI_DRIVER_DOMAIN, id);
        }
    }
}

static bool has_switches(void) {
    return gpui_trace_header->cupti_version >= GPUI_CUPTI_FIRST_WITH_SWITCHES;
}

static void disable_activities(void) {
    if (migrations_asked) {
        cupti.disable(GPUI_CUPTI_MIGRATION);
    }
    if (has_switches()) {
        cupti.disable(GPUI_CUPTI_CONTEXT_SWITCH);
    }
    for (size_t i = 0; i < sizeof activity_kinds / sizeof *activity_kinds; i++) {
        cupti.disable(activity_kinds[i]);
    }
}

static bool enable_activities(bool graphs_by_nodes) {
    if (!accepted(cupti.register_clock(gpui_now_ns), "take a clock") ||
        !accepted(cupti.register_buffers(on_buffer_requested, on_buffer_completed),
                  "take buffers")) {
        return false;
    }
    for (size_t i = 0; i < sizeof activity_kinds / sizeof *activity_kinds; i++) {
        if (activity_kinds[i] == GPUI_CUPTI_GRAPH_TRACE) {
            if (graphs_by_nodes ||
                !gpui_cupti_can_time_whole_graphs(gpui_trace_header->cupti_version) ||
                cupti.enable(GPUI_CUPTI_GRAPH_TRACE) != GPUI_CUPTI_SUCCESS) {
                __atomic_fetch_or(&gpui_trace_header->flags, GPUI_GRAPH_NODES, __ATOMIC_RELAXED);
            }
        } else if (!accepted(cupti.enable(activity_kinds[i]), "time GPU work")) {
            disable_activities();
            return false;
        }
    }
    if (has_switches()) { // a GPU or driver that refuses costs only precision
        cupti.enable(GPUI_CUPTI_CONTEXT_SWITCH);
    }
    return true;
}

bool gpui_cupti_start(const char *chosen_library, bool graphs_by_nodes) {
    if (gpui_is_under_injected_tool()) {
        return gpui_fall_back("another tool, such as Nsight, was injected into the program");
    }
    // Loaded outside the lock, which a profiler's constructor may want while it holds the loader's.
    if (!__atomic_load_n(&unavailable, __ATOMIC_ACQUIRE) && !load(chosen_library)) {
        return false;
    }
    pthread_mutex_lock(&control_lock);
    const char *obstacle = __atomic_load_n(&unavailable, __ATOMIC_ACQUIRE);
    if (obstacle) {
        gpui_fall_back("%s", obstacle);
    } else if (accepted(cupti.subscribe(&subscriber, on_driver_call, NULL), "subscribe")) {
        active = enable_activities(graphs_by_nodes);
        if (active) {
            enable_correlation();
        } else {
            cupti.unsubscribe(subscriber);
        }
    }
    bool started = active;
    pthread_mutex_unlock(&control_lock);
    return started;
}

static bool enable_migrations(void) {
    static const uint32_t counters[] = {GPUI_CUPTI_TO_GPU, GPUI_CUPTI_TO_HOST,
                                        GPUI_CUPTI_BETWEEN_GPUS, GPUI_CUPTI_HOST_FAULT,
                                        GPUI_CUPTI_GPU_FAULT};
    enum {
        COUNT = sizeof counters / sizeof *counters
    };
    struct gpui_cupti_counter_request requests[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        requests[i] = (struct gpui_cupti_counter_request){
            .scope = GPUI_CUPTI_EACH_DEVICE, .counter = counters[i], .enable = 1};
    }
    return cupti.request_counters &&
           cupti.request_counters(requests, COUNT) == GPUI_CUPTI_SUCCESS &&
           cupti.enable(GPUI_CUPTI_MIGRATION) == GPUI_CUPTI_SUCCESS;
}

void gpui_cupti_count_migrations(void) {
    if (__atomic_load_n(&migrations_asked, __ATOMIC_RELAXED) ||
        !gpui_lock_or_give_up(&control_lock)) {
        return;
    }
    if (active && !migrations_asked) {
        __atomic_store_n(&migrations_asked, true, __ATOMIC_RELAXED);
        if (!enable_migrations()) {
            __atomic_fetch_or(&gpui_trace_header->flags, GPUI_NO_MIGRATIONS, __ATOMIC_RELAXED);
        }
    }
    pthread_mutex_unlock(&control_lock);
}

static void flush(uint32_t flags) {
    cupti.flush(flags);
    pthread_mutex_lock(&writer_lock);
    gpui_cupti_read_overdue(cupti.next_record, &writer);
    gpui_turns_write(&writer, gpui_now_ns());
    gpui_migrations_write(&writer);
    pthread_mutex_unlock(&writer_lock);
}

void gpui_cupti_flush(bool force) {
    pthread_mutex_lock(&control_lock);
    if (active || is_disabled) {
        flush(force ? GPUI_CUPTI_FLUSH_FORCED : 0);
    }
    pthread_mutex_unlock(&control_lock);
}

// CUPTI's default, which it offers no way to restore.
static uint64_t wall_clock_ns(void) {
    return gpui_clock_ns(CLOCK_REALTIME);
}

bool gpui_cupti_can_be_left(const char *chosen_library) {
    bool can = !__atomic_load_n(&unavailable, __ATOMIC_ACQUIRE) && load(chosen_library) &&
               gpui_cupti_can_finalise(gpui_trace_header->cupti_version);
    gpui_trace_header->cupti_version = 0;
    return can || gpui_cupti_is_taken(); // for gpui_cupti_start to say so
}

// A flush leaves CUPTI only the buffers that have unfinished work.
bool gpui_cupti_has_all_work(void) {
    gpui_cupti_flush(false);
    return __atomic_load_n(&lent_buffers, __ATOMIC_RELAXED) == 0 || gpui_cupti_is_taken();
}

// In the exit callback of a driver call, as CUPTI's documents ask.
static bool finalise(void) {
    flush(GPUI_CUPTI_FLUSH_FORCED);
    cupti.enable_callback(1, subscriber, GPUI_CUPTI_DRIVER_DOMAIN, device_count_id);
    is_finalising = true;
    gpui_driver_count_devices();
    bool has_finalised = !is_finalising;
    is_finalising = false;
    return has_finalised;
}

bool gpui_cupti_stop(bool is_quiet) {
    uint32_t version = gpui_trace_header->cupti_version;
    pthread_mutex_lock(&control_lock);
    if (active && (is_quiet || gpui_cupti_disables_at_once(version))) {
        active = false;
        disable_activities();
        if (!is_quiet || !cupti.finalise || !gpui_cupti_can_finalise(version) || !finalise()) {
            cupti.unsubscribe(subscriber);
            is_disabled = true;
            __atomic_fetch_or(&gpui_trace_header->flags, GPUI_CUPTI_STAYED, __ATOMIC_RELAXED);
        }
    }
    bool has_stopped = !active;
    pthread_mutex_unlock(&control_lock);
    return has_stopped;
}

bool gpui_cupti_is_taken(void) {
    return __atomic_load_n(&unavailable, __ATOMIC_ACQUIRE) == taken;
}

void gpui_cupti_tell_of_hand_over(void) {
    gpui_fall_back("%s after %.1f s", taken,
                   (double)(gpui_now_ns() - gpui_trace_header->anchor_ns) / GPUI_SECOND);
}

bool gpui_cupti_hand_over(void) {
    bool is_first = __atomic_exchange_n(&unavailable, taken, __ATOMIC_ACQ_REL) != taken;
    if (!gpui_lock_or_give_up(&control_lock)) {
        return is_first;
    }
    if (active) {
        disable_activities();
        gpui_cupti_tell_of_hand_over();
    }
    if (active || is_disabled) {
        flush(GPUI_CUPTI_FLUSH_FORCED);
        if (active) {
            cupti.unsubscribe(subscriber);
        }
        cupti.register_clock(wall_clock_ns);
    }
    active = false;
    is_disabled = false;
    pthread_mutex_unlock(&control_lock);
    return is_first;
}

void gpui_cupti_forget(void) {
    pthread_mutex_init(&control_lock, NULL);
    active = false;
    is_disabled = false;
    unavailable = "CUPTI does not work in a child forked after its parent used CUDA";
}
