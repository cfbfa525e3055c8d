// Replays a job's own chain of host work, launches, GPU work and syncs with the time that others
// took left out, to see how much sooner it then gets on. A wait that hides behind another saves
// nothing.
#ifndef GPUI_ANALYSIS_LEDGER_REPLAY_H
#define GPUI_ANALYSIS_LEDGER_REPLAY_H

#include "tools/analysis/ledger/contention/gpu_memory.h"

struct gpui_replay_item {
    enum gpui_segment_kind kind;
    bool submitting;
    bool has_backlog;
    uint64_t start_ns;
    uint64_t end_ns;
    uint64_t submitted_ns;
    struct gpui_stalls stalls;
    double lost_ns;
};

// Set `memory`, and leave the rest zero.
struct gpui_replay {
    const struct gpui_memory_contention *memory;
    GPUI_ARRAY(struct gpui_replay_item) items; // these four: of the open window
    uint64_t span_ns;
    uint64_t waits_ns;
    struct gpui_stalls last_stalls;
    GPUI_ARRAY(struct gpui_finished_work) finished; // that the host may yet be seen to wait for
    size_t first_finished;
    double host_ahead_ns; // how much sooner the replay gets to the same point
    double gpu_ahead_ns;
    uint64_t submitted_ns; // these two: of the latest submission
    struct gpui_stalls stalls;
    uint64_t gpu_until_ns;
    double launching_ns; // with no GPU times: host time since work was first given after a wait
};

// Segments come in order, each once. `kind` is the segment's.
GPUI_ALWAYS_INLINE void gpui_replay_add(struct gpui_replay *replay,
                                        const struct gpui_segment *segment,
                                        enum gpui_segment_kind kind, double lost_ns) {
    if (kind == GPUI_SEGMENT_HIDDEN || segment->end_ns == UINT64_MAX) {
        return;
    }
    uint64_t length_ns = segment->end_ns - segment->start_ns;
    replay->span_ns += length_ns;
    replay->waits_ns += kind == GPUI_SEGMENT_WAIT ? length_ns : 0;
    if (gpui_stalled_ns(&segment->stalls) > gpui_stalled_ns(&replay->last_stalls)) {
        replay->last_stalls = segment->stalls;
    }
    struct gpui_replay_item *item = GPUI_PUSH(replay->items);
    item->kind = kind;
    item->submitting = segment->submitting;
    item->has_backlog = kind == GPUI_SEGMENT_WAIT && segment->backlog.since_ns;
    item->start_ns = segment->start_ns;
    item->end_ns = segment->end_ns;
    item->submitted_ns = segment->submitted_ns;
    item->stalls = segment->stalls;
    item->lost_ns = lost_ns == 0 ? 0 : gpui_fmin(lost_ns, (double)length_ns);
}

// Gives the window the time that it saved.
void gpui_replay_window(struct gpui_replay *replay, struct gpui_open_window *window);

void gpui_replay_free(struct gpui_replay *replay);

#endif
