// Gives a finding to those who took a resource, beyond what they took in the baseline too.
#ifndef GPUI_ANALYSIS_CAUSES_BLAME_H
#define GPUI_ANALYSIS_CAUSES_BLAME_H

#include "tools/analysis/baseline/excess.h"

// For each process, by its number, the one that it was in the earlier process table, which may be
// NULL.
const struct gpui_host_process **
gpui_match_processes(const struct gpui_process_table *process_table,
                     const struct gpui_process_table *earlier);

// Of all that was taken, the share that the job's own threads took.
double gpui_own_share(const struct gpui_excess *excess, enum gpui_resource resource);

enum gpui_blaming {
    GPUI_BLAME_OTHERS = 0,
    GPUI_BLAME_JOB_TOO = 1 << 0,
    GPUI_BLAME_SUSPECTS = 1 << 1, // mark all as suspected
};

// Shares `share` of the finding out, and returns the part of that which went to nobody.
double gpui_blame(const struct gpui_excess *excess, struct gpui_finding *finding,
                  enum gpui_resource resource, double share, unsigned how);

// How much more of a core, or of what else a member of gpui_activity sums, a neighbour used than in
// the baseline, for each unit of time.
#define GPUI_NEW_ACTIVITY(excess, host_process, sum)                                               \
    gpui_new_rate(excess, (host_process)->activity.sum,                                            \
                  (excess)->earlier[(host_process)->number]                                        \
                      ? (excess)->earlier[(host_process)->number]->activity.sum                    \
                      : 0)
double gpui_new_rate(const struct gpui_excess *excess, double now, double before);

// Where the host does not tell who held a resource: names as suspects those with a weight above 0
// whose comings and goings do not speak against it.
void gpui_suspect(const struct gpui_excess *excess, struct gpui_finding *finding,
                  double (*weight_of)(const struct gpui_excess *,
                                      const struct gpui_host_process *));

#endif
