// Advises MPS, where it can help and harms nobody else.
#ifndef GPUI_ANALYSIS_CAUSES_MPS_ADVICE_H
#define GPUI_ANALYSIS_CAUSES_MPS_ADVICE_H

#include "tools/analysis/baseline/excess.h"
#include "tools/analysis/causes/findings.h"

// For a finding whose culprits are ranked.
void gpui_advise_mps(const struct gpui_ledger *ledger, struct gpui_finding *finding);

#endif
