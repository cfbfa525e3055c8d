// The formats in which a report or a comparison is printed on stdout.
#ifndef GPUI_OUTPUT_OUTPUTS_H
#define GPUI_OUTPUT_OUTPUTS_H

#include "tools/analysis/report/comparison.h"
#include "tools/analysis/report/report.h"
#include "tools/output/json.h"
#include "tools/output/verdict.h"

// Of a larger job, the text has only the worst ranks in full.
enum {
    GPUI_RANKS_ALWAYS_IN_FULL = 4,
    GPUI_WORST_RANKS_IN_FULL = 2,
};

// Processes and pairs are printed one at a time, so that only one analysis is in memory. The key of
// the list that it opens may be NULL.
struct gpui_json gpui_json_begin_document(const char *list_key);
void gpui_json_end_document(struct gpui_json *json);
void gpui_json_report(struct gpui_json *json, const struct gpui_report *report,
                      const struct gpui_sites *sites);
void gpui_json_comparison(struct gpui_json *json, const struct gpui_comparison *comparison);
void gpui_json_groups(struct gpui_json *json, const gpui_report_groups *groups);
void gpui_json_machines(struct gpui_json *json, const gpui_processes *topology_traces);

enum gpui_text_length {
    GPUI_ONE_LINE, // and what is urgent
    GPUI_ONE_SCREEN,
    GPUI_IN_FULL,
};

void gpui_text_verdict(const struct gpui_report_verdict *verdict, enum gpui_text_length length);
void gpui_text_group(const struct gpui_report_group *group);
void gpui_text_details(const struct gpui_report *report, const struct gpui_sites *sites);
void gpui_text_comparison(const struct gpui_comparison *comparison, bool with_details);

#endif
