// All that `report` says of one process.
#ifndef GPUI_ANALYSIS_REPORT_H
#define GPUI_ANALYSIS_REPORT_H

#include "tools/analysis/call_sites.h"
#include "tools/analysis/findings.h"
#include "tools/analysis/ledger.h"

struct gpui_report {
    struct gpui_summary *summary;
    struct gpui_ledger ledger;
    gpui_findings findings;
    gpui_notes notes;
    gpui_call_sites call_sites;
    double alone_ns;   // the step less what neighbours took; 0: not known
    double started_ns; // after the first process of the run
};

// `step_kernel` may be NULL.
struct gpui_report gpui_make_report(struct gpui_process *process, const gpui_processes *run,
                                    const char *step_kernel);
void gpui_report_free(struct gpui_report *report);

#endif
