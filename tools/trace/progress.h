// Shows on a terminal how long work is getting on. Cursors do so by themselves.
#ifndef GPUI_TRACE_PROGRESS_H
#define GPUI_TRACE_PROGRESS_H

#include "tools/trace/process.h"

// These nest. The line is taken away at the last end, since a result may follow.
void gpui_progress_begin(void);
void gpui_progress_end(void);

// Between those two, as often as wished. `share` is from 0 to 1.
void gpui_progress_show(const char *doing, const struct gpui_process *process, double share);

// What follows is new work, which shows nothing at first.
void gpui_progress_reset(void);

#endif
