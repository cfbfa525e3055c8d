// The one walk over a process's trace that feeds every export, in order of time.
#ifndef GPUI_EXPORT_WALK_H
#define GPUI_EXPORT_WALK_H

#include "tools/output/export/readings.h"
#include "tools/output/export/row.h"

// Each returns false to end the walk, as when the disk is full.
struct gpui_visitor {
    bool (*row)(void *state, const struct gpui_export_row *row);
    bool (*readings)(void *state, const struct gpui_readings *readings); // may be NULL
};

// Whether an export lists it. Any other may still have sampled the host.
static inline bool gpui_is_exported(const struct gpui_process *process) {
    return !process->hidden && !gpui_is_host_recording(process);
}

// From the clock of the process's host to the time since the run's first process started.
struct gpui_span gpui_span_in_run(const gpui_processes *run, const struct gpui_process *process,
                                  struct gpui_span span);

// The same for all that is shown of the process.
struct gpui_span gpui_life_in_run(const gpui_processes *run, const struct gpui_process *process);

// Of a process that is not exported, it gives only the readings of the host.
bool gpui_walk(const gpui_processes *run, struct gpui_process *process,
               const struct gpui_visitor *visitor, void *state);

// "label: command", as a new string.
char *gpui_process_title(const struct gpui_process *process);

#endif
