// What a job's neighbours used in a time of which only the traces' histories are left.
#ifndef GPUI_ANALYSIS_LEDGER_EPOCH_USES_H
#define GPUI_ANALYSIS_LEDGER_EPOCH_USES_H

#include "tools/analysis/ledger/uses.h"

// Fills in their use of the job's GPUs, of storage, and of `cores`, which is a mask as in an epoch.
struct gpui_uses gpui_epoch_uses(struct gpui_process_table *table, struct gpui_interval when,
                                 uint64_t cores);

#endif
