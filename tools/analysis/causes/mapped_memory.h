// The facts of a note of mapped-memory. A finding is about its rows' first mapped kernel.
#ifndef GPUI_ANALYSIS_CAUSES_MAPPED_MEMORY_H
#define GPUI_ANALYSIS_CAUSES_MAPPED_MEMORY_H

#include "tools/analysis/causes/findings.h"

struct gpui_mapped_note {
    const struct gpui_profile *profile; // the ledger's, or its baseline's
    const struct gpui_mapped_kernel *kernel;
};

#endif
