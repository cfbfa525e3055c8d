// What the causes about storage share: why a job reads more than in the baseline.
#ifndef GPUI_ANALYSIS_CAUSES_READING_H
#define GPUI_ANALYSIS_CAUSES_READING_H

#include "tools/analysis/baseline/excess.h"

// Shares of the growth in its time blocked on storage. The rest is a slower disk.
struct gpui_reading {
    double evicted;   // it read from the disk what it had found in memory before
    double asked_for; // it read or wrote more
};

struct gpui_reading gpui_explain_reading(const struct gpui_excess *excess);

// A cgroup that uses this much of its limit reclaims from itself, whatever the host has free.
#define GPUI_FULL_MEMORY_SHARE 0.9

static inline bool gpui_is_at_memory_limit(const struct gpui_group_signal *group) {
    return group->memory_limit_bytes &&
           (double)group->memory_bytes > GPUI_FULL_MEMORY_SHARE * (double)group->memory_limit_bytes;
}

#endif
