// Finds the cgroups that limit a process's cores and memory, in either version, and reads them.
#ifndef GPUI_SYSTEM_CGROUP_H
#define GPUI_SYSTEM_CGROUP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    GPUI_CGROUP_PATH_BYTES = 1024
};

struct gpui_cgroup_limits {
    char cpu_folder[GPUI_CGROUP_PATH_BYTES]; // of the tightest quota, its own or an ancestor's
    uint64_t quota_us;                       // 0: none
    uint64_t period_us;
    char memory_folder[GPUI_CGROUP_PATH_BYTES]; // of the tightest limit, or else its own
    uint64_t memory_limit_bytes;                // 0: none
};

// Totals so far, and the memory in use now.
struct gpui_cgroup_counts {
    uint64_t throttled_periods;
    uint64_t throttled_ns;
    uint64_t memory_stall_ns;
    uint64_t memory_bytes;
};

// The group of a version 1 controller, or with "" of version 2, in the text of /proc/PID/cgroup.
bool gpui_cgroup_of(const char *groups, const char *controller, char *group, size_t size);

// From the texts of /proc/PID/cgroup and /proc/PID/mountinfo.
void gpui_find_cgroup_limits(const char *groups, const char *mounts,
                             struct gpui_cgroup_limits *limits);

struct gpui_cgroup_counts gpui_read_cgroup_counts(const struct gpui_cgroup_limits *limits);

#endif
