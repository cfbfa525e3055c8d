// For whom one rank waited, in each of its exchanges. A long log goes to a temporary file, so that
// memory does not grow with the trace.
#ifndef GPUI_ANALYSIS_RANKS_WAIT_LOG_H
#define GPUI_ANALYSIS_RANKS_WAIT_LOG_H

#include <stdio.h>

#include "tools/trace/support.h"

// It lasts from the start of the exchange.
struct gpui_peer_wait {
    uint64_t start_ns;
    uint64_t end_ns;
    uint64_t late; // that rank's place in the team
};

// All zeros is an empty one, of both.
struct gpui_spill {
    FILE *file;
    bool refused;
};

struct gpui_wait_log {
    struct gpui_spill *spill;
    GPUI_ARRAY(off_t) blocks;
    GPUI_ARRAY(struct gpui_peer_wait) latest;
};

// In order of their start.
void gpui_wait_log_add(struct gpui_wait_log *log, struct gpui_spill *spill,
                       struct gpui_peer_wait wait);

enum {
    GPUI_WAITS_PER_BLOCK = 512
};

struct gpui_wait_reader {
    const struct gpui_wait_log *log; // may be NULL; the rest starts as zeros
    size_t next;
    size_t blocks_read;
    struct gpui_peer_wait block[GPUI_WAITS_PER_BLOCK];
};

// The wait in the exchange that starts then, or NULL. Starts are asked for in order.
const struct gpui_peer_wait *gpui_wait_at(struct gpui_wait_reader *reader, uint64_t start_ns);

void gpui_wait_log_free(struct gpui_wait_log *log);
void gpui_spill_close(struct gpui_spill *spill);

#endif
