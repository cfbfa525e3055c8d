// The facts of exchange.
#ifndef GPUI_ANALYSIS_CAUSES_EXCHANGE_H
#define GPUI_ANALYSIS_CAUSES_EXCHANGE_H

#include "tools/analysis/causes/findings.h"

// For a step.
struct gpui_exchange_loss {
    double transfer_ns;
    double copies_ns; // of the data for other GPUs
};

#endif
