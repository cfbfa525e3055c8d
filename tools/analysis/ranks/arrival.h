// One rank's part in an exchange, while it is not yet known for whom it waited.
#ifndef GPUI_ANALYSIS_RANKS_ARRIVAL_H
#define GPUI_ANALYSIS_RANKS_ARRIVAL_H

#include "tools/analysis/ranks/exchanges.h"
#include "tools/analysis/ranks/team.h"

struct gpui_arrival {
    const struct gpui_player *player;
    struct gpui_span span;
    bool on_gpu;
    bool group_in_doubt;
    bool settled;
    uint64_t wait_ns;
    const struct gpui_player *late;
    struct gpui_meeting *meeting; // of a collective
    struct gpui_arrival *next;    // of the same rank
};

// Keeps the longest of the waits that it is told of.
static inline void gpui_note_wait(struct gpui_arrival *arrival, uint64_t wait_ns,
                                  const struct gpui_player *late) {
    if (wait_ns > arrival->wait_ns) {
        arrival->wait_ns = wait_ns;
        arrival->late = late;
    }
}

#endif
