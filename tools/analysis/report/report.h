// All that `report` says of one process.
#ifndef GPUI_ANALYSIS_REPORT_REPORT_H
#define GPUI_ANALYSIS_REPORT_REPORT_H

#include "tools/analysis/causes/findings.h"
#include "tools/analysis/jobs/job.h"
#include "tools/analysis/ledger/ledger.h"
#include "tools/analysis/report/earlier_run.h"
#include "tools/analysis/report/episodes.h"
#include "tools/analysis/report/history.h"
#include "tools/analysis/scan/call_sites.h"

struct gpui_report {
    struct gpui_profile *profile;
    struct gpui_rows *rows;
    struct gpui_earlier_run earlier;
    struct gpui_episodes episodes;
    struct gpui_ledger ledger; // of the steady steps
    gpui_findings findings;    // of those, with shares of the step
    gpui_findings notes;       // causes that are seen, and whose cost is not known
    const char *missing_step;  // the step that was asked for, if it was not found
    struct gpui_ranges ranges;
    gpui_call_sites call_sites;
    gpui_call_sites failed_sites;
    struct gpui_past past;
    double alone_ns;   // the step less what neighbours took; 0: not known
    double started_ns; // after the first process of the run
};

struct gpui_report gpui_make_report(struct gpui_job_process *job_process);

// Opens none of the program's files.
struct gpui_report gpui_make_report_without_sites(struct gpui_job_process *job_process);

// Optional, before the report of processes[at]. Unless that is prepared, it does the long part of
// that one and of the next few, on as many cores: the ledger and the findings, but nothing that
// takes a look at another rank.
void gpui_prepare_reports(const gpui_job_processes *job_processes, size_t at);
void gpui_drop_prepared_report(struct gpui_job_process *job_process);

void gpui_report_free(struct gpui_report *report);

#endif
