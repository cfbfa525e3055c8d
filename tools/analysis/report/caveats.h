// Notes on what a recording could not see, so that a gap is never read as an all-clear.
#ifndef GPUI_ANALYSIS_REPORT_CAVEATS_H
#define GPUI_ANALYSIS_REPORT_CAVEATS_H

#include "tools/analysis/causes/findings.h"
#include "tools/analysis/ledger/ledger.h"

void gpui_add_caveats(const struct gpui_ledger *ledger, gpui_notes *notes);

// Whether the thread that fills this chunk was inside a call when the trace ended.
bool gpui_ends_in_call(const struct gpui_process *process, const struct gpui_chunk_header *chunk);

#endif
