// Sets of cores, and the lists in which Linux and taskset write them: "0-3,8".
#ifndef GPUI_SYSTEM_CORES_H
#define GPUI_SYSTEM_CORES_H

#include <sched.h>
#include <stddef.h>

enum {
    GPUI_CORE_LIST_BYTES = 2048 // every other one of 1,024
};

// A list too long for the buffer ends after its last whole range.
void gpui_format_cores(const cpu_set_t *cores, char *buffer, size_t size);

// Stops at the first thing that is no range.
cpu_set_t gpui_parse_cores(const char *list);

// The cores that a thread may use. Empty on failure.
void gpui_read_affinity(int tid, char *buffer, size_t size);

#endif
