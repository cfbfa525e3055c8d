// Interposes the calls with which another profiler claims CUPTI, to step aside before they run.
#ifndef GPUI_HOOKS_PROFILERS_H
#define GPUI_HOOKS_PROFILERS_H

#include <stdbool.h>

bool gpui_is_profiler_entry(const char *name);

// What dlsym returns in place of CUPTI's `function` of that name.
void *gpui_wrap_profiler_entry(const char *name, void *function);

#endif
