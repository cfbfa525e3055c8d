// What a cause is given, and what it answers. A new cause is one file here and one line in
// causes.def.
#ifndef GPUI_ANALYSIS_CAUSES_CAUSE_H
#define GPUI_ANALYSIS_CAUSES_CAUSE_H

#include "tools/analysis/inquiry.h"

// Fills in the finding's time, which stays 0 if the cause cost nothing; its culprits; and its text.
typedef void gpui_cause(struct gpui_inquiry *inquiry, struct gpui_finding *finding);

#define GPUI_CAUSE(function, name) gpui_cause function;
#include "tools/analysis/causes/causes.def"

#endif
