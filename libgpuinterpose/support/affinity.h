// Keeps a thread of the library's or the recorder's off the program's cores.
#ifndef GPUI_SUPPORT_AFFINITY_H
#define GPUI_SUPPORT_AFFINITY_H

#include <sched.h>
#include <stdbool.h>

struct gpui_placement {
    int program_pid;    // 0: there is none
    cpu_set_t reserved; // the caller sets these two, and zeroes the others
    cpu_set_t program;
    cpu_set_t granted; // all that the process could bind itself to
};

// Those set aside for real-time work, where a thread of the library could starve, or disturb.
cpu_set_t gpui_reserved_cores(void);

// A job bound to a few cores must not pay for the calling thread, which inherits that binding.
// Cheap while the binding stays the same.
void gpui_keep_off_program_cores(struct gpui_placement *placement);

#endif
