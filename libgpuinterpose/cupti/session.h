// GPU times from CUPTI, and the ids that join them to calls.
#ifndef GPUI_CUPTI_SESSION_H
#define GPUI_CUPTI_SESSION_H

#include <stdbool.h>
#include <stdint.h>

#include "libgpuinterpose/support/reentry.h"

// The id that CUPTI gave the first call on this thread since this was last set to zero.
extern GPUI_THREAD_LOCAL uint32_t gpui_cupti_correlation;

// On failure the trace goes on at the light level, and says why.
bool gpui_cupti_start(const char *chosen_library, bool graph_nodes);

// Before managed memory is allocated: a program with none need not pay for this.
void gpui_cupti_count_migrations(void);

// Collects finished work. Force only at the end: it ruins the records of work in flight.
void gpui_cupti_flush(bool force);

// CUPTI serves one tool: leaves it, now and for good, to the one that is asking for it.
void gpui_cupti_hand_over(void);

// A forked child must never call into its parent's CUPTI.
void gpui_cupti_forget(void);

#endif
