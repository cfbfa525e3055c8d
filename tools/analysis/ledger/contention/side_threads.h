// Measures what the job's steps lost to threads of its own that take no part in them: to one that
// copies, as for a checkpoint, and to one that holds the driver to allocate, free or pin.
#ifndef GPUI_ANALYSIS_LEDGER_CONTENTION_SIDE_THREADS_H
#define GPUI_ANALYSIS_LEDGER_CONTENTION_SIDE_THREADS_H

#include "tools/analysis/ledger/contention/side_spans.h"

// Only if it has threads. Charges GPUI_THREAD_LINK and GPUI_THREAD_DRIVER for the part of the
// segment that lies in the window.
void gpui_side_threads_add(struct gpui_side_threads *side, struct gpui_open_window *window,
                           const struct gpui_segment *segment, struct gpui_interval inside);

#endif
