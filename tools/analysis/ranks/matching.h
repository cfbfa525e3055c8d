// One pass over all of a team's exchanges, which fills each rank's logs of waits.
#ifndef GPUI_ANALYSIS_RANKS_MATCHING_H
#define GPUI_ANALYSIS_RANKS_MATCHING_H

#include "tools/analysis/ranks/team.h"

void gpui_match_exchanges(struct gpui_team *team);

#endif
