// Which cores a job waited for, and which to advise.
#ifndef GPUI_OUTPUT_ADVICE_CORES_H
#define GPUI_OUTPUT_ADVICE_CORES_H

#include "tools/analysis/causes/core_loss.h"

// The cores that those who waited most were allowed, and the process that has them.
const char *gpui_starved_cores(const struct gpui_ledger *ledger, struct gpui_core_loss loss);
uint32_t gpui_starved_pid(const struct gpui_ledger *ledger, struct gpui_core_loss loss);

// Up to `most` idle cores that the job was granted, outside the list `present`.
cpu_set_t gpui_spare_cores(const struct gpui_ledger *ledger, const char *present, int most);

#endif
