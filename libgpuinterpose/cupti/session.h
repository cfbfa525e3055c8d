// GPU times from CUPTI, and the ids that join them to calls.
#ifndef GPUI_CUPTI_SESSION_H
#define GPUI_CUPTI_SESSION_H

#include <stdbool.h>
#include <stdint.h>

#include "libgpuinterpose/support/reentry.h"

// The id that CUPTI gave the first call on this thread since this was last set to zero.
extern GPUI_THREAD_LOCAL uint32_t gpui_cupti_correlation;

// Says in the trace why it has no GPU times from now on. Returns false.
__attribute__((format(printf, 1, 2))) bool gpui_fall_back(const char *format, ...);

// On failure the trace goes on at the light level, and says why.
bool gpui_cupti_start(const char *chosen_library, bool graphs_by_nodes);

// Before managed memory is allocated: a program with none need not pay for this.
void gpui_cupti_count_migrations(void);

// Collects finished work. Force only at the end: it ruins the records of work in flight.
void gpui_cupti_flush(bool force);

// Before the start: whether the CUPTI that would be used is one that can be finalised safely.
bool gpui_cupti_can_be_left(const char *chosen_library);

// Flushes, and tells whether the GPU has finished all kernels, copies and graphs.
bool gpui_cupti_has_all_work(void);

// Ends the GPU times for good: to start again crashes programs with graphs. `is_quiet`: the GPU is
// idle and no call is under way. Only then is CUPTI finalised; else part of its cost stays. False
// if even that cannot be done safely.
bool gpui_cupti_stop(bool is_quiet);

// CUPTI serves one tool: leaves it, now and for good, to the one that is asking for it.
// True the first time.
bool gpui_cupti_hand_over(void);
bool gpui_cupti_is_taken(void);
void gpui_cupti_tell_of_hand_over(void);

// A forked child must never call into its parent's CUPTI.
void gpui_cupti_forget(void);

#endif
