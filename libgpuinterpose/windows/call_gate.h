// Holds the program's calls back for a moment, so that CUPTI can be finalised with none under way.
// A call that has waited too long goes on, and so ends the hold: the GPU may be waiting for it.
#ifndef GPUI_WINDOWS_CALL_GATE_H
#define GPUI_WINDOWS_CALL_GATE_H

#include <stdint.h>

#include "libgpuinterpose/support/reentry.h"

// Calls are counted in and out only while this is set, which must be from the first on.
extern bool gpui_calls_are_gated;
extern GPUI_THREAD_LOCAL bool gpui_is_past_gate;

void gpui_enter_gate(void);
void gpui_pass_gate_back(void);

static inline void gpui_leave_gate(void) {
    if (gpui_is_past_gate) {
        gpui_pass_gate_back();
    }
}

// Of the waits for the GPU that have ended while calls were gated.
extern uint32_t gpui_gated_waits;

static inline void gpui_count_gated_wait(void) {
    if (__atomic_load_n(&gpui_calls_are_gated, __ATOMIC_RELAXED)) {
        __atomic_fetch_add(&gpui_gated_waits, 1, __ATOMIC_RELAXED);
    }
}

void gpui_hold_calls(uint64_t patience_ns);
void gpui_extend_hold(uint64_t patience_ns);

// False once the hold has ended.
bool gpui_calls_are_held(void);
bool gpui_any_call_is_past_gate(void);

// From now on the hold lasts until it is released, or for seconds. False if it has ended.
bool gpui_hold_calls_firmly(void);

void gpui_release_calls(void);

void gpui_call_gate_forget(void);

#endif
