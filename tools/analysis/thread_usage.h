// Shares a process's thread samples out over windows of time.
#ifndef GPUI_ANALYSIS_THREAD_USAGE_H
#define GPUI_ANALYSIS_THREAD_USAGE_H

#include "tools/trace/cursor.h"

struct gpui_thread_usage {
    struct gpui_cursor *cursor;
    const struct gpui_event *next;
    GPUI_ARRAY(struct gpui_thread_sample) open;   // read, and not yet over
    GPUI_ARRAY(struct gpui_thread_sample) window; // the answer: samples cut to the window
};

struct gpui_thread_usage gpui_thread_usage_open(struct gpui_process *process, uint64_t from_ns);

// Fills usage->window. Windows are asked for in order, and do not overlap.
void gpui_thread_usage_read(struct gpui_thread_usage *usage, uint64_t start_ns, uint64_t end_ns);

void gpui_thread_usage_close(struct gpui_thread_usage *usage);

#endif
