// Finds each of a ledger's neighbours in its baseline, where it may have had another pid.
#ifndef GPUI_ANALYSIS_BASELINE_EARLIER_USES_H
#define GPUI_ANALYSIS_BASELINE_EARLIER_USES_H

#include "tools/analysis/baseline/baseline.h"

// A new array, in the order of the ledger's uses. Only a run alone keeps what they took there: it
// is taken out of the other baselines.
struct gpui_use *gpui_earlier_uses(const struct gpui_ledger *ledger,
                                   const struct gpui_baseline *baseline);

#endif
