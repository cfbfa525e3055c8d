#include "tools/analysis/report/report.h"

#include <math.h>

#include "tools/analysis/causes/diagnosis.h"
#include "tools/analysis/ledger/row_pass.h"
#include "tools/analysis/ledger/serving.h"
#include "tools/analysis/report/tail.h"
#include "tools/analysis/steps/step_timing.h"

static struct gpui_period choose_period(struct gpui_report *report, const char *step_name) {
    if (step_name) {
        struct gpui_period period = gpui_named_period(report->profile, step_name);
        if (period.marker.signature) {
            return period;
        }
        report->missing_step = step_name;
    }
    return gpui_find_period(report->profile, NULL);
}

static void find_losses(struct gpui_report *report) {
    struct gpui_ledger steady = gpui_sum_rows(report->rows, GPUI_STEADY_STEPS, false);
    gpui_recognise_server(&steady);
    gpui_ledger_free(&steady);
    report->earlier = gpui_find_earlier_run(report->rows);
    report->episodes = gpui_find_episodes(report->rows, steady.serves, report->earlier.rows);
    const struct gpui_episodes *episodes = &report->episodes;
    struct gpui_assessment all =
        gpui_assess(report->rows, GPUI_STEADY_STEPS, steady.serves,
                    episodes->source == GPUI_REPLAY ? NULL : &episodes->reference, episodes->source,
                    &report->notes);
    report->ledger = all.ledger;
    report->findings = all.findings;
    report->tail = gpui_assess_tail(&report->ledger, episodes);
    gpui_add_diluted_findings(&report->findings, &report->ledger, episodes);
    gpui_add_costs(&report->findings, &report->ledger);
    report->alone_ns = gpui_has_period(all.ledger.steps) ? gpui_step_ns(&all.ledger) : 0;
}

struct gpui_report gpui_begin_report(struct gpui_job_process *job_process) {
    const struct gpui_run *jobs = job_process->jobs;
    struct gpui_report report = {.profile = gpui_scan(job_process->process, job_process)};
    report.rows = gpui_measure_rows(
        report.profile, gpui_measure_steps(report.profile, choose_period(&report, jobs->step_name)),
        !report.profile->has_gpu_times, jobs->run, NULL);
    find_losses(&report);
    return report;
}

void gpui_finish_report(struct gpui_report *report) {
    const struct gpui_job_process *job_process = report->profile->job_process;
    const struct gpui_process *process = job_process->process;
    const struct gpui_process *first = job_process->jobs->run->items[0];
    for (size_t i = 0; i < report->findings.count; i++) {
        const struct gpui_finding *finding = &report->findings.items[i];
        report->alone_ns = fmax(0, report->alone_ns - (finding->ns_per_step - finding->alone_ns));
    }
    gpui_notice_causes(&report->ledger, NULL, &report->findings, &report->notes);
    report->started_ns = (double)gpui_between(gpui_process_wall_start_ns(first),
                                              gpui_process_wall_start_ns(process));
    report->past = gpui_add_past(&report->episodes, &report->ledger, job_process->jobs->run);
}

void gpui_add_sites(struct gpui_report *report) {
    report->ranges = gpui_time_ranges(report->profile->process);
    report->call_sites = gpui_find_call_sites(report->profile, &report->ranges);
    report->failed_sites = gpui_find_failed_sites(report->profile);
}

void gpui_report_free(struct gpui_report *report) {
    gpui_call_sites_free(&report->call_sites);
    gpui_call_sites_free(&report->failed_sites);
    gpui_ranges_free(&report->ranges);
    gpui_findings_free(&report->notes);
    gpui_findings_free(&report->findings);
    gpui_ledger_free(&report->ledger);
    gpui_assessment_free(&report->tail);
    gpui_episodes_free(&report->episodes);
    gpui_past_free(&report->past);
    gpui_earlier_run_free(&report->earlier);
    gpui_rows_free(report->rows);
    gpui_profile_free(report->profile);
}
