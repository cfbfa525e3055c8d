// Sums what each process of the host did in a window, whether or not the job felt it.
#ifndef GPUI_ANALYSIS_LEDGER_ACTIVITY_H
#define GPUI_ANALYSIS_LEDGER_ACTIVITY_H

#include "tools/analysis/host/window_samples.h"
#include "tools/analysis/ledger/uses.h"

// `uses` are of this window alone. `steps` are the job's, and `siblings` the other hardware threads
// of its core.
void gpui_activity_add(struct gpui_uses *uses, const struct gpui_profile *profile,
                       const struct gpui_window_samples *samples, const char *siblings,
                       double steps);

#endif
