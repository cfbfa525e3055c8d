#include "tools/analysis/ranks/standing.h"

#include <math.h>
#include <string.h>

#include "tools/analysis/phrases.h"
#include "tools/analysis/report.h"
#include "tools/trace/workers.h"

// A smaller part of the wait than this does not explain it.
#define MIN_EXPLAINED_SHARE 0.3

static struct gpui_player *player_of(const struct gpui_team *team, const struct gpui_actor *actor) {
    const struct gpui_player *found =
        actor->traced ? gpui_find_rank(team, (uint64_t)actor->traced->header.rank) : NULL;
    return found && found->process == actor->traced ? team->members.items[found->place] : NULL;
}

static void share_out_delay(struct gpui_player *player, const struct gpui_ledger *ledger) {
    double most_ns = 0;
    for (size_t i = 0; player->team && ledger->cast && i < ledger->cast->actors.count; i++) {
        const struct gpui_actor *actor = ledger->cast->actors.items[i];
        double waited_ns = gpui_per_step(ledger, actor->taken_ns[GPUI_PEERS]);
        struct gpui_player *late = waited_ns > 0 ? player_of(player->team, actor) : NULL;
        if (late) {
            late->standing.delay_ns += waited_ns / (double)(player->team->members.count - 1);
            player->standing.awaited = waited_ns > most_ns ? late : player->standing.awaited;
            most_ns = fmax(most_ns, waited_ns);
        }
    }
}

const struct gpui_standing *gpui_standing_of(struct gpui_player *player) {
    struct gpui_standing *standing = &player->standing;
    if (standing->known) {
        return standing;
    }
    gpui_prepare_reports(&(gpui_players){&player, 1, 1}, 0);
    const struct gpui_report *report = player->prepared;
    const struct gpui_ledger *ledger = &report->ledger;
    standing->known = true;
    standing->step_ns = gpui_step_ns(ledger);
    for (int bucket = 0; bucket < GPUI_BUCKETS; bucket++) {
        standing->bucket_ns[bucket] = gpui_per_step(ledger, ledger->bucket_ns[bucket]);
    }
    for (size_t i = 0; i < report->findings.count; i++) {
        const struct gpui_finding *finding = &report->findings.items[i];
        if (strcmp(finding->cause, "peer-wait") == 0) {
            continue;
        }
        standing->lost_ns += finding->ns_per_step;
        standing->neighbours_ns += finding->ns_per_step - finding->alone_ns;
        if (!standing->cause) {
            bool by_another =
                finding->culprits.count && finding->culprits.items[0].actor != ledger->cast->job;
            standing->cause = finding->cause;
            standing->cause_ns = finding->ns_per_step;
            standing->culprit =
                by_another ? gpui_finding_name_culprits(finding, ledger->cast->job) : NULL;
        }
    }
    share_out_delay(player, ledger);
    // Its report comes next, but those of a large job do not all fit in memory.
    if (player->roll->players.count > GPUI_MAX_WORKERS) {
        gpui_drop_prepared_report(player);
    }
    return standing;
}

void gpui_find_standings(const gpui_players *players) {
    for (size_t i = 0; i < players->count; i++) {
        if (!players->items[i]->standing.known) {
            gpui_prepare_reports(players, i);
            gpui_standing_of(players->items[i]);
        }
    }
}

// Returns whether it found a difference that explains the wait.
static bool compare_ledgers(const struct gpui_standing *late, const struct gpui_ledger *ledger,
                            struct gpui_finding *finding) {
    enum gpui_bucket most = GPUI_BUCKET_KERNEL;
    double most_ns = 0;
    for (enum gpui_bucket bucket = 0; bucket < GPUI_BUCKETS; bucket++) {
        double more_ns = late->bucket_ns[bucket] - gpui_per_step(ledger, ledger->bucket_ns[bucket]);
        if (more_ns > most_ns && bucket != GPUI_BUCKET_PEER_WAIT) {
            most = bucket;
            most_ns = more_ns;
        }
    }
    if (most_ns < MIN_EXPLAINED_SHARE * finding->ns_per_step * finding->culprits.items[0].share) {
        return false;
    }
    gpui_say(&finding->evidence, "Its step has %s more than this rank's of \"%s\".",
             gpui_time_phrase(most_ns).text, gpui_bucket_names[most].title);
    return true;
}

static void explain(struct gpui_finding *finding, const struct gpui_ledger *ledger,
                    struct gpui_player *late) {
    const struct gpui_standing *standing = gpui_standing_of(late);
    const struct gpui_header *header = &late->process->header;
    const struct gpui_player *own = ledger->summary->player;
    double share = finding->culprits.items[0].share;
    double least_ns = MIN_EXPLAINED_SHARE * share * finding->ns_per_step;
    gpui_say(&finding->evidence, "%.0f%% of the waiting is for rank %d (pid %u on %s).",
             100 * share, header->rank, header->pid, header->host);
    finding->alone_ns = fmax(0, finding->ns_per_step - standing->neighbours_ns);
    bool has_cause = standing->cause && standing->cause_ns > least_ns;
    if (has_cause) {
        gpui_say(&finding->evidence, "That rank loses %s a step to %s%s%s.",
                 gpui_time_phrase(standing->cause_ns).text, standing->cause,
                 standing->culprit ? ", caused by " : "",
                 standing->culprit ? standing->culprit : "");
        gpui_say(&finding->advice, "Mend that first: the report of rank %d says how.",
                 header->rank);
    }
    if (compare_ledgers(standing, ledger, finding)) {
        if (!has_cause) {
            gpui_say(&finding->advice,
                     "Even out the ranks' work, starting with that part of rank %d's.",
                     header->rank);
        }
    } else if (standing->awaited && standing->awaited != own &&
               standing->bucket_ns[GPUI_BUCKET_PEER_WAIT] > least_ns && !has_cause) {
        gpui_say(&finding->evidence, "That rank waits in its turn, most of all for rank %d.",
                 standing->awaited->process->header.rank);
        gpui_say(&finding->advice,
                 "Start with the first rank of the summary in `gpuinterpose report`.");
    } else if (!has_cause) {
        gpui_say(&finding->evidence,
                 "Its steps are like this rank's in the mean, so the ranks take "
                 "turns at being late.");
        gpui_say(&finding->advice,
                 "Make the steps vary less, as with inputs of like size, or exchange "
                 "less often.");
    }
}

void gpui_explain_lateness(gpui_findings *findings, const struct gpui_ledger *ledger) {
    const struct gpui_player *own = ledger->summary->player;
    for (size_t i = 0; own && own->team && i < findings->count; i++) {
        struct gpui_finding *finding = &findings->items[i];
        struct gpui_player *late =
            strcmp(finding->cause, "peer-wait") == 0 && finding->culprits.count
                ? player_of(own->team, finding->culprits.items[0].actor)
                : NULL;
        if (late) {
            explain(finding, ledger, late);
        }
    }
}
