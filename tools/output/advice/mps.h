// Advises MPS, where it can help and harms nobody else.
#ifndef GPUI_OUTPUT_ADVICE_MPS_H
#define GPUI_OUTPUT_ADVICE_MPS_H

#include "tools/analysis/causes/findings.h"

void gpui_advise_mps(const struct gpui_finding *finding, char **advice);

#endif
