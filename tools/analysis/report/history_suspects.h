// Finds, in the histories of a host's traces, who used a resource in a slow stretch and less so
// while the job kept its usual pace.
#ifndef GPUI_ANALYSIS_REPORT_HISTORY_SUSPECTS_H
#define GPUI_ANALYSIS_REPORT_HISTORY_SUSPECTS_H

#include "tools/analysis/ledger/uses.h"
#include "tools/analysis/report/history.h"

struct gpui_past_query {
    const struct gpui_profile *profile;
    const struct gpui_history *history;
    const bool *is_usual; // by epoch
    const struct gpui_slow_stretch *stretch;
    enum gpui_resource resource; // the cores, the GPU or the disk; for any other there is nobody
};

struct gpui_suspect gpui_find_past_suspect(const struct gpui_past_query *query,
                                           const gpui_processes *run);

#endif
