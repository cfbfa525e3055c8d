// Opens files where the program cannot see them: on a thread with a table of descriptors of its
// own.
#ifndef GPUI_SUPPORT_PRIVATE_FDS_H
#define GPUI_SUPPORT_PRIVATE_FDS_H

#include <stdbool.h>
#include <stdint.h>

// Runs `job` on a new thread with an empty table and all signals blocked, and waits for it. False,
// and the job is not run, if either cannot be had.
// Past `limit_ns`, unless that is 0, it fails and leaves the job running.
bool gpui_run_apart(void (*job)(void *context), void *context, uint64_t limit_ns);

// In such a table: takes all numbers below this one, so that the next file gets it.
bool gpui_take_descriptors_below(int number);

// The first number that no descriptor may have.
int gpui_descriptor_limit(void);

// Makes room in the program's table for all numbers below this one, and takes none.
void gpui_widen_descriptor_table(int number);

#endif
