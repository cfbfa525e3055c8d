// Gives the time of a job's calls to their sites: as a wait for what the GPU did, or as host time.
#ifndef GPUI_ANALYSIS_LEDGER_SITE_CALLS_H
#define GPUI_ANALYSIS_LEDGER_SITE_CALLS_H

#include "tools/analysis/ledger/window.h"

// All zeros is the start.
struct gpui_call_sites_pass {
    struct gpui_span_reader reader;
    struct gpui_stacked_call call; // the first that is not over
    struct gpui_site site;         // of that one, with no state
    double waited_ns;              // by that one, and not yet booked
    // What the GPU did since it was last idle, and no call was seen to wait for: its own work, and
    // what others took. A wait is as much longer, though it may come later.
    double backlog_ns[GPUI_BUCKET_IN_CALL][2];
    bool has_backlog;
};

// These three are the parts of gpui_place_calls. The second is for the few segments that meet an
// end of a call with a stack, or end a backlog.
static inline void gpui_add_site_backlog(struct gpui_call_sites_pass *pass, enum gpui_bucket bucket,
                                         double lost_share, uint64_t time_ns) {
    if (bucket < GPUI_BUCKET_IN_CALL) {
        pass->backlog_ns[bucket][0] += (1 - lost_share) * (double)time_ns;
        pass->backlog_ns[bucket][1] += lost_share * (double)time_ns;
        pass->has_backlog = true;
    }
}

void gpui_place_in_calls(struct gpui_call_sites_pass *pass, struct gpui_open_window *window,
                         struct gpui_interval part, enum gpui_bucket bucket, double lost_share);

static inline bool gpui_is_waiting_call(const struct gpui_stacked_call *call) {
    return call->kind.waits || call->end_ns - call->start_ns >= GPUI_STALLED_CALL_NS;
}

// For the part of a segment that lies in the open window. The bucket of a HOST segment is IN_CALL.
GPUI_ALWAYS_INLINE void gpui_place_calls(struct gpui_call_sites_pass *pass,
                                         struct gpui_open_window *window, struct gpui_interval part,
                                         enum gpui_bucket bucket, double lost_share) {
    const struct gpui_stacked_call *call = &pass->call;
    bool is_on_host = bucket == GPUI_BUCKET_IN_CALL;
    if (call->start_ns >= part.end_ns && !(is_on_host && pass->has_backlog)) {
        gpui_add_site_backlog(pass, bucket, lost_share, part.end_ns - part.start_ns);
    } else if (!is_on_host && call->start_ns <= part.start_ns && call->end_ns > part.end_ns) {
        gpui_add_site_backlog(pass, bucket, lost_share, part.end_ns - part.start_ns);
        pass->waited_ns += gpui_is_waiting_call(call) ? (double)(part.end_ns - part.start_ns) : 0;
    } else {
        gpui_place_in_calls(pass, window, part, bucket, lost_share);
    }
}

// At the window's end.
void gpui_finish_calls(struct gpui_call_sites_pass *pass, struct gpui_open_window *window);

#endif
