// Streams a process's GPU work in order of its start, each piece with the call that made it.
#ifndef GPUI_ANALYSIS_SCAN_JOIN_H
#define GPUI_ANALYSIS_SCAN_JOIN_H

#include "tools/analysis/scan/stalls.h"
#include "tools/trace/read_ahead.h"

struct gpui_submission {
    struct gpui_span span;
    struct gpui_stalls stalls; // before it
    uint64_t idle_since_ns;    // when the GPU last had work of this process, as of the call
    uint64_t idle_in_call_ns;  // how long the thread had been inside calls since then
    uint64_t buffer;           // gpui_buffer_of
    uint64_t object;
    uint32_t correlation; // 0: the call is not in the trace
    uint32_t tid;
    bool waits;                 // it returns only after its work
    bool on_legacy_stream;      // which other streams may wait for with no call to say so
    bool follows_other_streams; // through an event, or as the legacy stream does
    bool gated; // behind a host function or a wait on memory, whose end the trace does not show
};

struct gpui_joined_work {
    enum gpui_kind kind;
    struct gpui_work work;
    struct gpui_submission call;
};

struct gpui_join {
    struct gpui_read_ahead work;
    struct gpui_joiner *joiner; // which makes that
};

struct gpui_join gpui_join_open(struct gpui_process *process);

// NULL at the end. It holds for GPUI_LEAST_BATCH_ITEMS more calls.
static inline const struct gpui_joined_work *gpui_join_next(struct gpui_join *join) {
    return gpui_read_ahead_next(&join->work, sizeof(struct gpui_joined_work));
}

void gpui_join_close(struct gpui_join *join);

#endif
