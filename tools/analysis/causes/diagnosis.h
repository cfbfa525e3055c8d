// Turns a ledger, or the difference of two, into findings.
#ifndef GPUI_ANALYSIS_CAUSES_DIAGNOSIS_H
#define GPUI_ANALYSIS_CAUSES_DIAGNOSIS_H

#include "tools/analysis/baseline/excess.h"

// Less than this of a step is not worth anyone's time, and two runs differ by about as much.
#define GPUI_MIN_FINDING_SHARE 0.03

// A difference of this many standard errors is taken to be real.
#define GPUI_SIGNIFICANT_ERRORS 2

// The largest first. Only the waits that are directly visible.
gpui_findings gpui_diagnose(const struct gpui_ledger *ledger, gpui_notes *notes);

// The same for what grew against a baseline.
gpui_findings gpui_diagnose_against(const struct gpui_ledger *ledger,
                                    const struct gpui_ledger *baseline,
                                    struct gpui_kernel_change kernels, gpui_notes *notes);

// Notes what is seen and is not among the findings. `baseline` may be NULL.
void gpui_note_hazards(const struct gpui_ledger *ledger, const struct gpui_ledger *baseline,
                       const gpui_findings *findings, gpui_notes *notes);

// Puts what was measured against the run's own quiet stretches in place of estimates.
void gpui_refine_by_quiet(gpui_findings *findings, const struct gpui_ledger *ledger,
                          const struct gpui_ledger *quiet);

#endif
