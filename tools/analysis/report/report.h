// All that `report` says of one process.
#ifndef GPUI_ANALYSIS_REPORT_REPORT_H
#define GPUI_ANALYSIS_REPORT_REPORT_H

#include "tools/analysis/jobs/job.h"
#include "tools/analysis/report/earlier_run.h"
#include "tools/analysis/report/past.h"

struct gpui_report {
    struct gpui_profile *profile;
    struct gpui_rows *rows;
    struct gpui_earlier_run earlier;
    struct gpui_episodes episodes;
    struct gpui_ledger ledger;   // of the steady steps
    gpui_findings findings;      // of those, with shares of the step
    gpui_findings notes;         // causes that are seen, and whose cost is not known
    const char *missing_step;    // the step that was asked for, if it was not found
    struct gpui_assessment tail; // of a server's slowest requests; its findings are for one
    struct gpui_past past;
    double alone_ns;   // the step less what neighbours took; 0: not known
    double started_ns; // after the first process of the run
};

// The parts of making one, which the reporter calls. The first is the long one, and reads no other
// rank's findings.
struct gpui_report gpui_begin_report(struct gpui_job_process *job_process);
void gpui_finish_report(struct gpui_report *report);

void gpui_report_free(struct gpui_report *report);

#endif
