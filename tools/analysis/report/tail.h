// What a server's slowest requests lost.
#ifndef GPUI_ANALYSIS_REPORT_TAIL_H
#define GPUI_ANALYSIS_REPORT_TAIL_H

#include "tools/analysis/report/episodes.h"

// Its findings' times are for one such request. Empty for a job that is no server.
struct gpui_assessment gpui_assess_tail(const struct gpui_ledger *ledger,
                                        const struct gpui_episodes *episodes);

#endif
