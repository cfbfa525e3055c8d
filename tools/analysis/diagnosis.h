// Turns a ledger, or the difference of two, into findings.
#ifndef GPUI_ANALYSIS_DIAGNOSIS_H
#define GPUI_ANALYSIS_DIAGNOSIS_H

#include "tools/analysis/findings.h"
#include "tools/analysis/ledger.h"

// The smallest change in a step's time, in nanoseconds, that is not noise.
double gpui_noticeable_ns(const struct gpui_ledger *ledger, const struct gpui_ledger *baseline);

// The largest first. With no baseline, only the waits that are directly visible.
gpui_findings gpui_diagnose(const struct gpui_ledger *ledger, const struct gpui_ledger *baseline,
                            gpui_notes *notes);

#endif
