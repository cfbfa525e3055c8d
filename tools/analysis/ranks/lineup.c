#include "tools/analysis/ranks/lineup.h"

#include <string.h>

#include "tools/analysis/ranks/standing.h"

// A rank that the others wait for sets the pace. What a waiting rank loses only shortens its wait.
static double badness(const struct gpui_player *player) {
    const struct gpui_standing *standing = &player->standing;
    return gpui_ratio(standing->delay_ns + standing->lost_ns -
                          standing->bucket_ns[GPUI_BUCKET_PEER_WAIT],
                      standing->step_ns);
}

static int by_badness_falling(const void *left, const void *right) {
    const struct gpui_player *a = *(struct gpui_player *const *)left;
    const struct gpui_player *b = *(struct gpui_player *const *)right;
    int order = GPUI_ORDER(badness(b), badness(a));
    order = order ? order : GPUI_ORDER(a->process->header.rank, b->process->header.rank);
    return order ? order : GPUI_ORDER(a, b);
}

// Neither two boots of one machine nor two containers on it are two hosts.
static size_t count_loners_hosts(const struct gpui_roll *roll) {
    struct gpui_intern boots = {0};
    struct gpui_intern names = {0};
    for (size_t i = 0; i < roll->players.count; i++) {
        const struct gpui_header *header = &roll->players.items[i].process->header;
        if (!roll->players.items[i].team && gpui_gave_work(roll->players.items[i].process)) {
            gpui_key_number(&boots, header->boot_id, strlen(header->boot_id));
            gpui_key_number(&names, header->host, strlen(header->host));
        }
    }
    size_t hosts = gpui_min(boots.count, names.count);
    gpui_intern_free(&boots);
    gpui_intern_free(&names);
    return hosts;
}

static void drop_empty(gpui_lineups *lineups) {
    size_t kept = 0;
    for (size_t i = 0; i < lineups->count; i++) {
        if (lineups->items[i].players.count) {
            lineups->items[kept++] = lineups->items[i];
        }
    }
    lineups->count = kept;
}

gpui_lineups gpui_line_up(struct gpui_roll *roll) {
    gpui_lineups lineups = {0};
    struct gpui_intern index = {0};
    size_t loners_hosts = count_loners_hosts(roll);
    for (size_t i = 0; i < roll->teams.count; i++) { // before such as their launcher
        const void *key[] = {roll->teams.items[i], NULL};
        (void)GPUI_KEYED(lineups, index, (const void *)key, sizeof key);
    }
    for (size_t i = 0; i < roll->players.count; i++) {
        struct gpui_player *player = &roll->players.items[i];
        bool is_loner = loners_hosts > 1 && gpui_gave_work(player->process);
        const void *key[] = {player->team, player->team || is_loner ? NULL : player};
        struct gpui_lineup *lineup = GPUI_KEYED(lineups, index, (const void *)key, sizeof key);
        lineup->team = player->team;
        lineup->hosts = player->team ? player->team->hosts : loners_hosts;
        if (!player->process->hidden) {
            *GPUI_APPEND(lineup->players) = player;
        }
    }
    gpui_intern_free(&index);
    drop_empty(&lineups);
    for (size_t i = 0; i < lineups.count; i++) {
        struct gpui_lineup *lineup = &lineups.items[i];
        if (lineup->players.count > 1) {
            gpui_find_standings(&lineup->players);
        }
        GPUI_SORT(lineup->players, by_badness_falling);
    }
    return lineups;
}

void gpui_lineups_free(gpui_lineups *lineups) {
    for (size_t i = 0; i < lineups->count; i++) {
        free((void *)lineups->items[i].players.items);
    }
    free(lineups->items);
}

void gpui_put_worst_ranks_first(gpui_pairs *pairs) {
    for (size_t i = 0; i < pairs->count; i++) {
        const struct gpui_team *team = pairs->items[i].shared->player->team;
        if (team) {
            gpui_find_standings(&team->members);
        }
        for (size_t j = i + 1; team && j < pairs->count; j++) {
            struct gpui_pair later = pairs->items[j];
            if (later.shared->player->team == team &&
                by_badness_falling((const void *)&later.shared->player,
                                   (const void *)&pairs->items[i].shared->player) < 0) {
                pairs->items[j] = pairs->items[i];
                pairs->items[i] = later;
            }
        }
    }
}
