// A folder that was recorded into twice holds two runs of a job, and compare judges the latest.
#ifndef GPUI_CLI_RERUNS_H
#define GPUI_CLI_RERUNS_H

#include "tools/analysis/jobs/pairing.h"

// Removes each pair whose shared process was run again after it ended, and says so. `shared` has
// the processes of a shared run that was given apart, paired or not; else it is NULL.
void gpui_pass_over_earlier_runs(gpui_pairs *pairs, const gpui_processes *shared);

#endif
