#include "tools/analysis/pid_advice.h"

#include <string.h>

#include "tools/analysis/host/pid_target.h"
#include "tools/analysis/ranks/team.h"

#define NEARLY_ALL_SHARE 0.8

enum {
    MAX_PIDS_TO_STOP = 256
};

static void explain_number(uint32_t recorded, uint32_t here, char **action) {
    if (recorded != here) {
        gpui_say(action, "Pid %u is pid %u in this shell.", recorded, here);
    }
}

// The owner, and those of its workers that would otherwise run on. NULL if one of them draws, since
// it may wait for the owner.
static char *pids_to_stop(const struct gpui_cast *cast, const struct gpui_actor *owner,
                          uint32_t owners_pid) {
    char *pids = gpui_format("%u", owners_pid);
    size_t count = 0;
    for (size_t i = 0; i < cast->actors.count; i++) {
        const struct gpui_actor *worker = cast->actors.items[i];
        if (worker->owner != owner || worker == owner) {
            continue;
        }
        struct gpui_target target = gpui_target_of(cast, worker);
        if (target.state == GPUI_TARGET_GRAPHICS) {
            free(pids);
            return NULL;
        }
        if (target.state == GPUI_TARGET_ALLOWED && worker->has_run && count++ < MAX_PIDS_TO_STOP) {
            gpui_say(&pids, "%u", target.pid);
        }
    }
    return pids;
}

static void offer_pause(const struct gpui_cast *cast, uint32_t pid, struct gpui_finding *finding) {
    const struct gpui_culprit *culprit = finding->culprits.items;
    char *pids = pids_to_stop(cast, culprit->actor, pid);
    if (!pids) {
        return;
    }
    const char *purpose =
        culprit->share < NEARLY_ALL_SHARE ? "win its part back now" : "win the time back now";
    explain_number(culprit->actor->pid, pid, &finding->action);
    gpui_say(&finding->action,
             "To %s, pause pid %u with `kill -STOP %s` (and -CONT to go on). It keeps its memory "
             "and locks, and its peers or clients may time out.",
             culprit->suspected ? "be sure" : purpose, pid, pids);
    free(pids);
}

void gpui_advise_pause(const struct gpui_inquiry *inquiry, struct gpui_finding *finding) {
    const struct gpui_cast *cast = inquiry->ledger->cast;
    const struct gpui_actor *actor =
        finding->culprits.count ? finding->culprits.items->actor : NULL;
    // Stopping its own launcher, or another of its ranks, would stop the job.
    if (!actor || finding->ns_per_step <= 0 || actor == cast->job || actor->above_job ||
        gpui_are_teammates(inquiry->ledger->summary->player, actor->traced)) {
        return;
    }
    struct gpui_target target = gpui_target_of(cast, actor);
    if (target.state == GPUI_TARGET_ALLOWED) {
        offer_pause(cast, target.pid, finding);
    } else if (target.state == GPUI_TARGET_GRAPHICS) {
        gpui_say(&finding->advice, "Pid %u draws graphics: pausing it could freeze the desktop.",
                 actor->pid);
    } else if (target.state == GPUI_TARGET_NEEDED) {
        gpui_say(&finding->advice, "Do not pause pid %u: other programs depend on it.", actor->pid);
    } else if (actor->user[0] && (target.state == GPUI_TARGET_OTHER_USER ||
                                  strcmp(actor->user, cast->job->user) != 0)) {
        gpui_say(&finding->advice, "Pid %u belongs to user %s: ask them to pause or move it.",
                 actor->pid, actor->user);
    }
}

void gpui_advise_move(const struct gpui_ledger *ledger, uint32_t pid, const char *cores,
                      struct gpui_finding *finding) {
    struct gpui_target target = gpui_target_in_job(ledger->cast, pid);
    if (target.state == GPUI_TARGET_ALLOWED) {
        explain_number(pid, target.pid, &finding->action);
        gpui_say(&finding->action, "To move it now: `taskset -acp %s %u`%s.", cores, target.pid,
                 ledger->loaders.pid ? ", and the same for each worker process" : "");
    }
}
