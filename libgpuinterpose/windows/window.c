#include "libgpuinterpose/windows/window.h"

#include "common/system/clock.h"
#include "libgpuinterpose/buffers/counting.h"
#include "libgpuinterpose/cuda/driver.h"
#include "libgpuinterpose/cuda/events.h"
#include "libgpuinterpose/cupti/library.h"
#include "libgpuinterpose/cupti/session.h"
#include "libgpuinterpose/windows/call_gate.h"
#include "libgpuinterpose/windows/context_life.h"
#include "libgpuinterpose/windows/cupti_exit.h"
#include "libgpuinterpose/windows/event_collector.h"
#include "libgpuinterpose/windows/event_pool.h"
#include "libgpuinterpose/windows/event_timer.h"
#include "libgpuinterpose/windows/shared_queues.h"

#define LOAD(field) __atomic_load_n(&(field), __ATOMIC_ACQUIRE)
#define STORE(field, value) __atomic_store_n(&(field), value, __ATOMIC_RELEASE)

// A recorder that has not got on for this long was stopped or killed, and would leave its window
// open for good. The job may have been stopped with it, so it takes several looks too.
#define LONGEST_SILENCE_NS (3 * GPUI_SECOND)
#define FEWEST_SILENT_LOOKS 8

enum phase {
    UNUSED, // at the other levels, and once the process exits
    CLOSED,
    OPEN,
    LEAVING_CUPTI, // still open; only the library's thread ends this
};

uint64_t gpui_followed_order;

// The job's threads only try the lock, and go on; whoever is late comes again at its next call.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    enum phase phase;
    uint64_t number;
    bool has_events;
    bool has_cupti;
    uint64_t closing_ns;
    bool closes_at_wait;
    struct gpui_background *collector;
    uint32_t heartbeat;
    uint32_t silent_looks;
    uint64_t heard_ns;
} window;

static struct gpui_window_progress *progress(void) {
    return &gpui_shared->window.progress;
}

static void set_counting(bool between_windows) {
    __atomic_store_n(&gpui_between_windows, between_windows, __ATOMIC_RELAXED);
    gpui_interrupt_counting();
}

void gpui_windows_start(struct gpui_background *collector) {
    bool has_opening = gpui_trace_header->opening_ns;
    window.collector = collector;
    window.number = has_opening;
    STORE(gpui_calls_are_gated, has_opening);
    set_counting(!has_opening);
    STORE(window.phase, has_opening ? OPEN : CLOSED);
}

static void start_events(void) {
    bool are_on = window.has_events && !gpui_why_queues_are_shared();
    STORE(progress()->time_source, are_on ? GPUI_TIMES_EVENTS : GPUI_TIMES_NONE);
    STORE(gpui_events_are_on, are_on);
}

// Returns whether they were timing the opening.
static bool end_events(void) {
    if (!__atomic_exchange_n(&gpui_events_are_on, false, __ATOMIC_ACQ_REL)) {
        return false;
    }
    STORE(progress()->time_source, GPUI_TIMES_NONE);
    return gpui_trace_header->flags & GPUI_OPENING_BY_EVENTS && !gpui_trace_header->counted_from_ns;
}

static void tell_of_untimed_opening(void) {
    gpui_fall_back("%s, so only GPUI_LEVEL=full can time its GPU safely",
                   gpui_why_queues_are_shared());
}

void gpui_windows_end_events(void) {
    if (end_events()) {
        tell_of_untimed_opening();
    }
}

static void go_on_without_cupti(void) {
    if (gpui_why_queues_are_shared()) {
        STORE(progress()->time_source, GPUI_TIMES_NONE);
        tell_of_untimed_opening();
    } else {
        __atomic_fetch_or(&gpui_trace_header->flags, GPUI_OPENING_BY_EVENTS, __ATOMIC_RELAXED);
        start_events();
    }
}

void gpui_windows_attach(const struct gpui_settings *settings) {
    pthread_mutex_lock(&lock);
    window.has_events =
        !gpui_is_under_injected_tool() && gpui_driver_can_visit_contexts() && gpui_events_bind();
    gpui_context_life_follow(window.has_events);
    gpui_queues_note_settings();
    if (window.phase == OPEN && window.number == 1 && gpui_trace_header->opening_ns) {
        // Only CUPTI can time a graph's nodes.
        bool is_optional = window.has_events && !settings->graph_nodes;
        // By nodes: a graph that was timed whole fails at its first launch after CUPTI is left.
        window.has_cupti = (!is_optional || gpui_cupti_can_be_left(settings->cupti)) &&
                           gpui_cupti_start(settings->cupti, true);
        if (window.has_cupti) {
            STORE(progress()->time_source, GPUI_TIMES_CUPTI);
        } else if (window.has_events && !gpui_cupti_is_taken()) {
            gpui_trace_header->light_reason[0] = '\0';
            gpui_trace_header->light_from_ns = 0;
            go_on_without_cupti();
        }
    }
    STORE(gpui_calls_are_gated, window.has_cupti);
    pthread_mutex_unlock(&lock);
}

static void open_window(uint64_t number, bool at_wait) {
    window.number = number;
    start_events();
    STORE(progress()->flags, at_wait ? GPUI_OPENED_AT_WAIT : 0);
    STORE(progress()->opened_ns, gpui_now_ns());
    set_counting(false);
    STORE(window.phase, OPEN);
}

// With `stopped_ns`, the recorder takes the progress back.
static void close_window(uint64_t stopped_ns) {
    set_counting(true);
    STORE(gpui_events_are_on, false);
    __atomic_fetch_or(&progress()->flags, window.closes_at_wait ? GPUI_CLOSED_AT_WAIT : 0,
                      __ATOMIC_RELAXED);
    STORE(progress()->closed_ns, window.closing_ns);
    STORE(progress()->stopped_ns, stopped_ns);
    STORE(window.phase, CLOSED);
}

// Returns whether the library's thread has work.
static bool begin_closing(bool at_wait) {
    window.closing_ns = gpui_now_ns();
    window.closes_at_wait = at_wait;
    if (window.has_cupti && LOAD(window.collector->running)) {
        bool is_due = gpui_begin_cupti_exit();
        STORE(window.phase, is_due ? LEAVING_CUPTI : OPEN);
        return is_due;
    }
    if (window.has_cupti && !gpui_cupti_stop(false)) {
        return false;
    }
    window.has_cupti = false;
    STORE(gpui_calls_are_gated, false);
    close_window(window.closing_ns);
    return true;
}

// The same.
static bool advance(bool at_wait, bool is_abandoned) {
    if (pthread_mutex_trylock(&lock) != 0) {
        return false;
    }
    uint64_t order = LOAD(gpui_shared->window.order);
    uint64_t number = order / GPUI_ORDER_STEPS;
    enum gpui_order_step step = (enum gpui_order_step)(order % GPUI_ORDER_STEPS);
    bool is_due = at_wait || step == GPUI_OPEN_NOW || step == GPUI_CLOSE_NOW;
    bool has_work = false;
    if (window.phase == CLOSED && number > window.number && is_due && !is_abandoned) {
        open_window(number, at_wait);
    } else if (window.phase == OPEN && ((step >= GPUI_CLOSE_AT_WAIT && is_due) || is_abandoned)) {
        has_work = begin_closing(at_wait);
    }
    if (window.phase == CLOSED ? number <= window.number : step < GPUI_CLOSE_AT_WAIT) {
        STORE(gpui_followed_order, order);
    }
    pthread_mutex_unlock(&lock);
    return has_work;
}

void gpui_windows_collect_soon(void) {
    if (!gpui_background_wake(window.collector)) {
        gpui_events_collect(false);
    }
}

void gpui_window_advance(bool at_wait) {
    if (advance(at_wait, false)) {
        gpui_windows_collect_soon();
    }
}

static bool is_abandoned(void) {
    uint32_t heartbeat = LOAD(gpui_shared->requests.heartbeat);
    uint64_t now_ns = gpui_now_ns();
    if (heartbeat != window.heartbeat || !window.heard_ns) {
        window.heartbeat = heartbeat;
        window.heard_ns = now_ns;
        window.silent_looks = 0;
    }
    return ++window.silent_looks > FEWEST_SILENT_LOOKS &&
           now_ns > window.heard_ns + LONGEST_SILENCE_NS;
}

static void close_opening(void) {
    uint64_t stall_ns = 0;
    bool has_left = gpui_try_cupti_exit(window.collector, &stall_ns);
    pthread_mutex_lock(&lock);
    STORE(window.phase, OPEN);
    if (has_left) {
        window.has_cupti = false;
        STORE(progress()->switch_ns, stall_ns);
        close_window(gpui_now_ns());
        STORE(gpui_calls_are_gated, false);
    }
    gpui_release_calls();
    pthread_mutex_unlock(&lock);
}

void gpui_windows_collect(bool last) {
    if (LOAD(window.phase) == UNUSED) {
        return;
    }
    if (!last) {
        advance(false, is_abandoned()); // for a job that makes no calls
    }
    if (!last && LOAD(window.phase) == LEAVING_CUPTI) {
        close_opening();
    }
    if (last) { // the exit handlers of the driver and of CUPTI come next
        pthread_mutex_lock(&lock);
        STORE(window.phase, UNUSED);
        STORE(gpui_events_are_on, false);
        gpui_context_life_follow(false);
        gpui_release_calls();
        pthread_mutex_unlock(&lock);
    }
    gpui_events_collect(last);
}

void gpui_windows_hand_over(void) {
    if (end_events()) {
        gpui_cupti_tell_of_hand_over();
    }
}

void gpui_windows_forget(void) {
    pthread_mutex_init(&lock, NULL);
    window = (__typeof__(window)){0};
    gpui_followed_order = 0;
    gpui_events_are_on = false;
    set_counting(false);
    gpui_call_gate_forget();
    gpui_cupti_exit_forget();
    gpui_context_life_forget();
    gpui_queues_forget();
    gpui_event_pools_forget();
    gpui_event_collector_forget();
}
