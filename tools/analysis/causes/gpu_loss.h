// What the causes about a GPU have in common.
#ifndef GPUI_ANALYSIS_CAUSES_GPU_LOSS_H
#define GPUI_ANALYSIS_CAUSES_GPU_LOSS_H

#include "tools/analysis/causes/findings.h"

// For a step. The time is claimed.
double gpui_take_gpu_loss(struct gpui_excess *excess);

// Whether its power cap held its clock down, more than heat or the supply did.
bool gpui_is_mostly_capped(struct gpui_gpu_view gpu);

#endif
