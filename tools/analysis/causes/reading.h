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

#endif
