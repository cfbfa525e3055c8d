// The formats in which a report or a comparison is printed on stdout.
#ifndef GPUI_OUTPUT_OUTPUTS_H
#define GPUI_OUTPUT_OUTPUTS_H

#include "tools/analysis/comparison.h"
#include "tools/analysis/ranks/lineup.h"
#include "tools/analysis/report.h"
#include "tools/output/json.h"

// Of a larger job, the text has only the worst ranks in full.
enum {
    GPUI_RANKS_ALWAYS_IN_FULL = 4,
    GPUI_WORST_RANKS_IN_FULL = 2,
};

// Processes and pairs are printed one at a time, so that only one analysis is in memory. The key of
// the list that it opens may be NULL.
struct gpui_json gpui_json_begin_document(const char *list_key);
void gpui_json_end_document(struct gpui_json *json);
void gpui_json_report(struct gpui_json *json, const struct gpui_report *report);
void gpui_json_comparison(struct gpui_json *json, const struct gpui_comparison *comparison);
void gpui_json_lineups(struct gpui_json *json, const gpui_lineups *lineups);
void gpui_json_machines(struct gpui_json *json, const gpui_processes *surveyors);

void gpui_text_lineup(const struct gpui_lineup *lineup);
void gpui_text_report(const struct gpui_report *report);
void gpui_text_comparison(const struct gpui_comparison *comparison);

#endif
