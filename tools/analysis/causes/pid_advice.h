// The advice that acts on a pid. It goes into a finding's `action`, if pid_target.h allows it.
#ifndef GPUI_ANALYSIS_CAUSES_PID_ADVICE_H
#define GPUI_ANALYSIS_CAUSES_PID_ADVICE_H

#include "tools/analysis/baseline/excess.h"
#include "tools/analysis/causes/findings.h"

// How to pause the first culprit, or else why not to.
void gpui_advise_pause(const struct gpui_excess *excess, struct gpui_finding *finding);

// How to move the job, or the worker that it knows by this pid, to these cores while it runs.
void gpui_advise_move(const struct gpui_ledger *ledger, uint32_t pid, const char *cores,
                      struct gpui_finding *finding);

#endif
