// Notes on the signals that a recording lacks, and what therefore could not be seen.
#ifndef GPUI_ANALYSIS_REPORT_BLIND_SPOTS_H
#define GPUI_ANALYSIS_REPORT_BLIND_SPOTS_H

#include "tools/analysis/causes/findings.h"
#include "tools/analysis/ledger/ledger.h"

void gpui_add_blind_spots(const struct gpui_ledger *ledger, gpui_notes *notes);

#endif
