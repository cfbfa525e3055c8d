// Divides a run into the stretches in which it was slow and those in which it was quiet.
#ifndef GPUI_ANALYSIS_BASELINE_STRETCHES_H
#define GPUI_ANALYSIS_BASELINE_STRETCHES_H

#include "tools/analysis/ledger/ledger.h"

struct gpui_stretch {
    struct gpui_interval when; // of its rows
    bool is_slow;              // against the rest of the run
};

typedef GPUI_ARRAY(struct gpui_stretch) gpui_stretches;

// In order, with no gaps. A run with one pace throughout is one stretch that is not slow.
gpui_stretches gpui_find_stretches(const struct gpui_rows *rows, bool serves);

#endif
