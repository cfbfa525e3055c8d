// Finds for whom a rank waited in a call between two: for the first sign of a partner on its host
// after the call began. Calls come in order of their start.
#ifndef GPUI_ANALYSIS_RANKS_MESSAGES_H
#define GPUI_ANALYSIS_RANKS_MESSAGES_H

#include "tools/analysis/ranks/arrival.h"

struct gpui_messages;

struct gpui_messages *gpui_messages_start(const struct gpui_team *team);

// `arrival` is NULL for a call that does not block. It is settled at the rank's next call.
void gpui_messages_add(struct gpui_messages *messages, const struct gpui_player *player,
                       const struct gpui_rank_exchange *call, struct gpui_arrival *arrival);

// Settles the rank's last call now.
void gpui_messages_settle(struct gpui_messages *messages, const struct gpui_player *player);

void gpui_messages_end(struct gpui_messages *messages);

#endif
