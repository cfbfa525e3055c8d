// Finds, among the inputs, an earlier run of the same job that nothing disturbed.
#ifndef GPUI_ANALYSIS_REPORT_EARLIER_RUN_H
#define GPUI_ANALYSIS_REPORT_EARLIER_RUN_H

#include "tools/analysis/ledger/rows.h"

// Both are NULL if there is none.
struct gpui_earlier_run {
    struct gpui_profile *profile;
    struct gpui_rows *rows;
};

struct gpui_earlier_run gpui_find_earlier_run(const struct gpui_rows *rows);
void gpui_earlier_run_free(struct gpui_earlier_run *run);

#endif
