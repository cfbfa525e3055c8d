// Measures how a job's copies to and from the host coincided with others' in the same direction.
#ifndef GPUI_ANALYSIS_LEDGER_CONTENTION_LINK_H
#define GPUI_ANALYSIS_LEDGER_CONTENTION_LINK_H

#include "tools/analysis/ledger/window.h"

// All zeros is the start.
struct gpui_link_contention {
    GPUI_ARRAY(struct gpui_link_rival) rivals;
    bool knows_rivals;
    double queued_ns; // what the next copy has waited to start
};

// Segments come in order. Returns what this one lost.
double gpui_link_contention_add(struct gpui_link_contention *contention,
                                struct gpui_open_window *window,
                                const struct gpui_segment *segment);

#endif
