#include "libgpuinterpose/windows/call_gate.h"

#include <errno.h>

#include "common/system/clock.h"
#include "libgpuinterpose/buffers/shared.h"

// Finalising takes 2 ms. It may also need a lock that a held thread has, such as the loader's.
#define FIRM_PATIENCE_NS (3 * GPUI_SECOND)

enum {
    OPEN,
    HELD,
    HELD_FIRMLY,
};

bool gpui_calls_are_gated;
uint32_t gpui_gated_waits;
GPUI_THREAD_LOCAL bool gpui_is_past_gate;

// Each side counts itself in before it looks at the other.
static uint32_t state;
static int calls;
static uint64_t deadline_ns;

static void change(uint32_t from, uint32_t to) {
    if (__atomic_compare_exchange_n(&state, &from, to, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)) {
        gpui_wake(&state);
    }
}

// Returns the time that the hold has left.
static uint64_t end_if_overdue(uint32_t seen) {
    uint64_t until_ns = __atomic_load_n(&deadline_ns, __ATOMIC_RELAXED) +
                        (seen == HELD_FIRMLY ? FIRM_PATIENCE_NS : 0);
    uint64_t now_ns = gpui_now_ns();
    if (now_ns >= until_ns) {
        change(seen, OPEN);
    }
    return now_ns < until_ns ? until_ns - now_ns : 0;
}

void gpui_enter_gate(void) {
    __atomic_fetch_add(&calls, 1, __ATOMIC_SEQ_CST);
    for (uint32_t seen; (seen = __atomic_load_n(&state, __ATOMIC_SEQ_CST)) != OPEN;) {
        int saved_errno = errno;
        __atomic_fetch_sub(&calls, 1, __ATOMIC_SEQ_CST);
        gpui_wait_on(&state, seen, end_if_overdue(seen));
        __atomic_fetch_add(&calls, 1, __ATOMIC_SEQ_CST);
        errno = saved_errno;
    }
    gpui_is_past_gate = true;
}

void gpui_pass_gate_back(void) {
    gpui_is_past_gate = false;
    __atomic_fetch_sub(&calls, 1, __ATOMIC_SEQ_CST);
}

void gpui_hold_calls(uint64_t patience_ns) {
    __atomic_store_n(&deadline_ns, gpui_now_ns() + patience_ns, __ATOMIC_RELAXED);
    change(OPEN, HELD);
}

void gpui_extend_hold(uint64_t patience_ns) {
    uint64_t until_ns = gpui_now_ns() + patience_ns;
    if (until_ns > __atomic_load_n(&deadline_ns, __ATOMIC_RELAXED)) {
        __atomic_store_n(&deadline_ns, until_ns, __ATOMIC_RELAXED);
    }
}

bool gpui_calls_are_held(void) {
    return __atomic_load_n(&state, __ATOMIC_SEQ_CST) == HELD && end_if_overdue(HELD);
}

bool gpui_any_call_is_past_gate(void) {
    return __atomic_load_n(&calls, __ATOMIC_SEQ_CST) > 0;
}

bool gpui_hold_calls_firmly(void) {
    change(HELD, HELD_FIRMLY);
    return __atomic_load_n(&state, __ATOMIC_SEQ_CST) == HELD_FIRMLY;
}

void gpui_release_calls(void) {
    __atomic_store_n(&state, OPEN, __ATOMIC_SEQ_CST);
    gpui_wake(&state);
}

void gpui_call_gate_forget(void) {
    gpui_calls_are_gated = false;
    gpui_is_past_gate = false;
    state = OPEN;
    calls = 0;
}
