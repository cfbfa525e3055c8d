// Orders the processes of a run for a summary: each job's ranks together, the worst first.
#ifndef GPUI_ANALYSIS_RANKS_LINEUP_H
#define GPUI_ANALYSIS_RANKS_LINEUP_H

#include "tools/analysis/pairing.h"
#include "tools/analysis/ranks/team.h"

// A team, or the jobs on several hosts that belong to none.
struct gpui_lineup {
    const struct gpui_team *team;
    size_t hosts;
    gpui_players players; // the worst first
};

typedef GPUI_ARRAY(struct gpui_lineup) gpui_lineups;

// Every player that is not hidden is in one. Teams come first, and then the others, each in the
// order of their start. A lone job on the only host has one to itself.
gpui_lineups gpui_line_up(struct gpui_roll *roll);
void gpui_lineups_free(gpui_lineups *lineups);

// Reorders the pairs of each team among themselves.
void gpui_put_worst_ranks_first(gpui_pairs *pairs);

#endif
