// What `top` shows: a report of the last few seconds of each running process.
#ifndef GPUI_OUTPUT_LIVE_LIVE_SNAPSHOT_H
#define GPUI_OUTPUT_LIVE_LIVE_SNAPSHOT_H

#include "tools/analysis/report/reporter.h"
#include "tools/trace/narrowing.h"
#include "tools/trace/watch.h"

enum gpui_state {
    GPUI_STATE_WORKING, // it has steady steps, and is judged
    GPUI_STATE_STARTING,
    GPUI_STATE_STOPPED, // not even the library's threads run
    GPUI_STATE_IN_CALL, // for long
    GPUI_STATE_SPARSE,  // it gave the GPU too little work to measure
    GPUI_STATE_IDLE,
    GPUI_STATES,
};

struct gpui_snapshot_row {
    const struct gpui_process *process;
    struct gpui_report report;
    enum gpui_state state;
    bool is_listed;             // else it has never launched or copied, and only the JSON has it
    bool is_priced;             // else it has no steps, or nothing but an unpriced cause
    double lost_share;          // of the step, in all its findings
    const char *unpriced_cause; // a neighbour's, seen and given no price; or NULL
    const struct gpui_chunk_header *open_call; // the longest; may be NULL
};

struct gpui_live_snapshot {
    const struct gpui_watch *watch;
    uint64_t window_ns;
    uint64_t wall_ns; // when it was taken
    struct gpui_reporter *reporter;
    GPUI_ARRAY(struct gpui_snapshot_row) processes; // the greatest loss first
};

// Holds until the watch's next look. With a window of 0, it chooses one. Of `chosen`, only the
// names count; `step` may be NULL.
struct gpui_live_snapshot gpui_take_live_snapshot(struct gpui_watch *watch, uint64_t window_ns,
                                                  const struct gpui_narrowing *chosen,
                                                  const char *step);

void gpui_live_snapshot_free(struct gpui_live_snapshot *snapshot);

#endif
