// How each rank fares, and what held a late one up.
#ifndef GPUI_ANALYSIS_RANKS_STANDING_H
#define GPUI_ANALYSIS_RANKS_STANDING_H

#include "tools/analysis/findings.h"
#include "tools/analysis/ledger.h"
#include "tools/analysis/ranks/team.h"

// Reads its whole trace, the first time.
const struct gpui_standing *gpui_standing_of(struct gpui_player *player);

// The same for several, on as many cores.
void gpui_find_standings(const gpui_players *players);

// Completes the peer-wait among the findings of this ledger, if there is one.
void gpui_explain_lateness(gpui_findings *findings, const struct gpui_ledger *ledger);

#endif
