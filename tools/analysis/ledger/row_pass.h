// Divides a process's working time into rows, and measures who held what it waited for.
#ifndef GPUI_ANALYSIS_LEDGER_ROW_PASS_H
#define GPUI_ANALYSIS_LEDGER_ROW_PASS_H

#include "tools/analysis/ledger/rows.h"

// Takes `steps` over. `run` holds the processes that may have been its neighbours, and `other` is
// another run of the program, or NULL.
struct gpui_rows *gpui_measure_rows(const struct gpui_profile *profile, struct gpui_steps steps,
                                    bool coarse, const gpui_processes *run,
                                    const struct gpui_profile *other);

#endif
