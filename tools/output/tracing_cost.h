// Estimates what the recording itself cost a step.
#ifndef GPUI_OUTPUT_TRACING_COST_H
#define GPUI_OUTPUT_TRACING_COST_H

#include "tools/analysis/ledger/ledger.h"

// As a share of the traced step. NAN with no steady steps.
double gpui_tracing_share(const struct gpui_ledger *ledger);

#endif
