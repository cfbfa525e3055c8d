// Tells a server from a loop. A server that waits for requests is losing nothing, so its step is
// the time that it spends on one.
#ifndef GPUI_ANALYSIS_LEDGER_SERVING_H
#define GPUI_ANALYSIS_LEDGER_SERVING_H

#include "tools/analysis/ledger/ledger.h"

void gpui_recognise_server(struct gpui_ledger *ledger);

// Treats both runs alike.
void gpui_recognise_servers(struct gpui_ledger *alone, struct gpui_ledger *shared);

// Whether a server had plainly fewer requests than in its baseline. Host work is slower after a
// long sleep, with cold caches, so it cannot then be compared.
bool gpui_has_lighter_load(const struct gpui_ledger *ledger, const struct gpui_ledger *baseline);

// The time within which 99% of requests were served; 0 if it is no server, or has no steps.
double gpui_tail_ns(const struct gpui_ledger *ledger);

#endif
