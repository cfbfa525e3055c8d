// Gives a finding to those who took a resource, beyond what they took in the baseline too.
#ifndef GPUI_ANALYSIS_BLAME_H
#define GPUI_ANALYSIS_BLAME_H

#include "tools/analysis/inquiry.h"

// For each actor, by its number, the one that it was in the earlier cast, which may be NULL.
const struct gpui_actor **gpui_match_actors(const struct gpui_cast *cast,
                                            const struct gpui_cast *earlier);

// Of all that was taken, the share that the job's own threads took.
double gpui_own_share(const struct gpui_inquiry *inquiry, enum gpui_resource resource);

enum gpui_blaming {
    GPUI_BLAME_OTHERS = 0,
    GPUI_BLAME_JOB_TOO = 1 << 0,
    GPUI_BLAME_SUSPECTS = 1 << 1, // mark all as suspected
};

// Shares `share` of the finding out, and returns the part of that which went to nobody.
double gpui_blame(const struct gpui_inquiry *inquiry, struct gpui_finding *finding,
                  enum gpui_resource resource, double share, unsigned how);

// How much more of a core, or of what else a member of gpui_activity sums, a neighbour used than in
// the baseline, for each unit of time.
#define GPUI_NEW_ACTIVITY(inquiry, actor, sum)                                                     \
    gpui_new_rate(inquiry, (actor)->activity.sum,                                                  \
                  (inquiry)->earlier[(actor)->number]                                              \
                      ? (inquiry)->earlier[(actor)->number]->activity.sum                          \
                      : 0)
double gpui_new_rate(const struct gpui_inquiry *inquiry, double now, double before);

// Where the host does not tell who held a resource: names as suspects those with a weight above 0
// whose comings and goings do not speak against it.
void gpui_suspect(const struct gpui_inquiry *inquiry, struct gpui_finding *finding,
                  double (*weight_of)(const struct gpui_inquiry *, const struct gpui_actor *));

#endif
