// Keeps a fork apart from the library's jobs: a flush, or the taking of a stack. A child would
// inherit the locks that a job holds, such as those of an allocator with no fork handlers. Neither
// side waits for good.
#ifndef GPUI_SUPPORT_FORK_GATE_H
#define GPUI_SUPPORT_FORK_GATE_H

#include <stdbool.h>

// From now on forks wait. It does not block, so a thread's creator can do it for the thread.
void gpui_announce_job(void);

// After that: lets the forks that are under way end.
void gpui_await_forks(void);

// For a job that can be left out. False, with nothing to end, while a fork is under way.
bool gpui_try_job(void);

void gpui_end_job(void);

void gpui_gate_before_fork(void);
void gpui_gate_after_fork(bool in_child);

#endif
