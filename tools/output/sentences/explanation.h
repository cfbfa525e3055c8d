// Findings and notes in words, the same for every output.
#ifndef GPUI_OUTPUT_SENTENCES_EXPLANATION_H
#define GPUI_OUTPUT_SENTENCES_EXPLANATION_H

#include "tools/analysis/report/comparison.h"
#include "tools/analysis/report/report.h"
#include "tools/output/sentences/wording.h"

typedef GPUI_ARRAY(struct gpui_explanation) gpui_explanations;

// Follows "because": "it takes turns on the GPU".
const char *gpui_because(const struct gpui_finding *finding);

enum gpui_symptom gpui_symptom_of(const struct gpui_finding *finding);

// In place of a culprit: "the program itself".
const char *gpui_what_is_to_blame(const struct gpui_finding *finding);

// The report or the comparison that has the finding must still exist.
struct gpui_explanation gpui_explain(const struct gpui_finding *finding);
void gpui_explanation_free(struct gpui_explanation *explanation);

// Its advice and then its action, as a new string; NULL if it has neither.
char *gpui_advice_now(const struct gpui_explanation *explanation);

// Causes that are seen and whose cost is not known, and what the recording lacks.
gpui_explanations gpui_report_notes(const struct gpui_report *report);
gpui_explanations gpui_comparison_notes(const struct gpui_comparison *comparison);

// Those of a report, but for its window of time, which goes without saying in `top`.
gpui_explanations gpui_live_notes(const struct gpui_report *report);

void gpui_explanations_free(gpui_explanations *explanations);

#endif
