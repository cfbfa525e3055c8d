// Tells a server from a loop. A server that waits for requests is losing nothing, so its step is
// the time that it spends on one.
#ifndef GPUI_ANALYSIS_LEDGER_SERVING_H
#define GPUI_ANALYSIS_LEDGER_SERVING_H

#include "tools/analysis/ledger/ledger.h"

bool gpui_is_server(const struct gpui_ledger *ledger);

// Treats both runs alike.
void gpui_recognise_servers(struct gpui_ledger *alone, struct gpui_ledger *shared);

#endif
