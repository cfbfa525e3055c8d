// What a cause is given, and what it answers. A new cause is one file here and one line in
// causes.def.
#ifndef GPUI_ANALYSIS_CAUSES_CAUSE_H
#define GPUI_ANALYSIS_CAUSES_CAUSE_H

#include "tools/analysis/baseline/excess.h"
#include "tools/analysis/causes/findings.h"

// Fills in the finding's time, which stays 0 if the cause cost nothing; its culprits; and its text.
typedef void gpui_cause(struct gpui_excess *excess, struct gpui_finding *finding);

// The same for all that the program's design costs it in this way, which every baseline has too.
typedef void gpui_cost(const struct gpui_ledger *ledger, struct gpui_finding *finding);

// Fills in the note's evidence, if there is something to say. The ledger may have no steps, and
// `baseline` may be NULL.
typedef void gpui_hazard(const struct gpui_ledger *ledger, const struct gpui_ledger *baseline,
                         struct gpui_note *note);

#define GPUI_CAUSE(function, name) gpui_cause function;
#define GPUI_COST(function, name) gpui_cost function;
#define GPUI_HAZARD(function, name) gpui_hazard function;
#include "tools/analysis/causes/causes.def"

#endif
