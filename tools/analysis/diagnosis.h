// Turns a ledger, or the difference of two, into findings.
#ifndef GPUI_ANALYSIS_DIAGNOSIS_H
#define GPUI_ANALYSIS_DIAGNOSIS_H

#include "tools/analysis/findings.h"
#include "tools/analysis/ledger.h"

// Less than this of a step is not worth anyone's time, and two runs differ by about as much.
#define GPUI_MIN_FINDING_SHARE 0.03

// A difference of this many standard errors is taken to be real.
#define GPUI_SIGNIFICANT_ERRORS 2

// The largest first. Only the waits that are directly visible.
gpui_findings gpui_diagnose(const struct gpui_ledger *ledger, gpui_notes *notes);

// `stretch_ns` is what the kernels of both runs grew by in a step; other growth is more work.
gpui_findings gpui_diagnose_against(const struct gpui_ledger *ledger,
                                    const struct gpui_ledger *baseline, double stretch_ns,
                                    gpui_notes *notes);

#endif
