#include "tools/analysis/blame.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

// A neighbour that rests for this much of the run can be tested against the job's pace,
#define MIN_RESTING_SHARE 0.15
// and is cleared unless the job was this much slower while it worked.
#define MIN_TRACKING_SLOWDOWN 1.05

enum likeness {
    SAME_PROCESS,
    SAME_COMMAND,
    SAME_PROGRAM,
    LIKENESSES,
};

static char *key_of(const struct gpui_actor *actor, enum likeness likeness) {
    if (likeness == SAME_PROCESS) {
        return gpui_format("%u %" PRIu64 " %" PRIu64 " %s", actor->pid, actor->start_ticks,
                           actor->pid_namespace, actor->command);
    }
    int rank = actor->traced ? actor->traced->header.rank : -1;
    if (likeness == SAME_COMMAND) {
        return gpui_format("%d %s\n%s", rank, actor->label,
                           actor->traced ? actor->traced->header.command : actor->command);
    }
    return actor->traced ? gpui_format("%d %s\n%s", rank, actor->label,
                                       gpui_base_name(actor->traced->header.executable))
                         : gpui_format("%s\n%.*s", actor->user, (int)strcspn(actor->command, " "),
                                       actor->command);
}

static bool was_active(const struct gpui_cast *cast, const struct gpui_actor *actor) {
    return gpui_is_neighbour(cast, actor) &&
           (actor->traced || actor->activity.on_core_ns > 0 || actor->taken_ns[GPUI_GPU] > 0);
}

// Each earlier actor serves once. Those with equal keys are chained through `next`.
static void match_by(enum likeness likeness, const struct gpui_cast *cast,
                     const struct gpui_cast *earlier, const struct gpui_actor **matches,
                     bool *taken) {
    struct gpui_intern first = {0};
    uint64_t *next = gpui_allocate(earlier->actors.count, sizeof *next);
    for (size_t i = earlier->actors.count; i-- > 0;) {
        if (!taken[i] && was_active(earlier, earlier->actors.items[i])) {
            char *key = key_of(earlier->actors.items[i], likeness);
            uint64_t *head = gpui_lookup(&first, key, strlen(key));
            next[i] = *head;
            *head = i;
            free(key);
        }
    }
    for (size_t i = 0; i < cast->actors.count; i++) {
        if (!matches[i] && was_active(cast, cast->actors.items[i])) {
            char *key = key_of(cast->actors.items[i], likeness);
            uint64_t *head = gpui_lookup(&first, key, strlen(key));
            if (*head) {
                matches[i] = earlier->actors.items[*head];
                taken[*head] = true;
                *head = next[*head];
            }
            free(key);
        }
    }
    free(next);
    gpui_intern_free(&first);
}

const struct gpui_actor **gpui_match_actors(const struct gpui_cast *cast,
                                            const struct gpui_cast *earlier) {
    const struct gpui_actor **matches =
        (const struct gpui_actor **)gpui_allocate(cast->actors.count, sizeof(void *));
    if (earlier) {
        bool *taken = gpui_allocate(earlier->actors.count, sizeof *taken);
        for (enum likeness likeness = 0; likeness < LIKENESSES; likeness++) {
            match_by(likeness, cast, earlier, matches, taken);
        }
        free(taken);
        matches[cast->job->number] = earlier->job;
        matches[cast->unnamed->number] = earlier->unnamed;
    }
    return matches;
}

static double taken_ns(const struct gpui_inquiry *inquiry, const struct gpui_actor *actor,
                       enum gpui_resource resource) {
    const struct gpui_actor *before = inquiry->earlier[actor->number];
    return fmax(0, gpui_per_step(inquiry->ledger, actor->taken_ns[resource]) -
                       (before ? gpui_per_step(inquiry->baseline, before->taken_ns[resource]) : 0));
}

static double all_taken_ns(const struct gpui_inquiry *inquiry, enum gpui_resource resource) {
    const struct gpui_cast *cast = inquiry->ledger->cast;
    double sum_ns = 0;
    for (size_t i = 0; i < cast->actors.count; i++) {
        sum_ns += taken_ns(inquiry, cast->actors.items[i], resource);
    }
    return sum_ns;
}

double gpui_own_share(const struct gpui_inquiry *inquiry, enum gpui_resource resource) {
    return gpui_ratio(taken_ns(inquiry, inquiry->ledger->cast->job, resource),
                      all_taken_ns(inquiry, resource));
}

double gpui_blame(const struct gpui_inquiry *inquiry, struct gpui_finding *finding,
                  enum gpui_resource resource, double share, unsigned how) {
    const struct gpui_cast *cast = inquiry->ledger->cast;
    double all_ns = all_taken_ns(inquiry, resource) -
                    (how & GPUI_BLAME_JOB_TOO ? 0 : taken_ns(inquiry, cast->job, resource));
    double unnamed = share;
    for (size_t i = 0; i < cast->actors.count; i++) {
        const struct gpui_actor *actor = cast->actors.items[i];
        if (actor != cast->unnamed && (actor != cast->job || (how & GPUI_BLAME_JOB_TOO))) {
            double part = share * gpui_ratio(taken_ns(inquiry, actor, resource), all_ns);
            bool guessed = actor->guessed_ns[resource] * 2 > actor->taken_ns[resource];
            gpui_finding_blame(finding, actor, part, guessed || (how & GPUI_BLAME_SUSPECTS));
            unnamed -= part;
        }
    }
    return unnamed;
}

double gpui_new_rate(const struct gpui_inquiry *inquiry, double now, double before) {
    return gpui_ratio(now, (double)inquiry->ledger->steps.steady_ns) -
           (inquiry->baseline ? gpui_ratio(before, (double)inquiry->baseline->steps.steady_ns) : 0);
}

static bool tracks_loss(const struct gpui_ledger *ledger, const struct gpui_activity *activity) {
    double sampled_ns = fmin(ledger->conditions.sampled_ns, (double)ledger->steps.steady_ns);
    double resting_ns = (double)ledger->steps.steady_ns - activity->active_ns;
    if (sampled_ns - activity->active_ns < MIN_RESTING_SHARE * sampled_ns ||
        activity->active_ns <= 0) {
        return true;
    }
    double resting_pace =
        ((double)ledger->steps.steady_count - activity->active_steps) / resting_ns;
    return resting_pace > MIN_TRACKING_SLOWDOWN * activity->active_steps / activity->active_ns;
}

void gpui_suspect(const struct gpui_inquiry *inquiry, struct gpui_finding *finding,
                  double (*weight_of)(const struct gpui_inquiry *, const struct gpui_actor *)) {
    const struct gpui_cast *cast = inquiry->ledger->cast;
    double all = 0;
    for (size_t i = 0; i < cast->actors.count; i++) {
        const struct gpui_actor *actor = cast->actors.items[i];
        if (gpui_is_neighbour(cast, actor) && tracks_loss(inquiry->ledger, &actor->activity)) {
            double weight = fmax(0, weight_of(inquiry, actor));
            gpui_finding_blame(finding, actor, weight, true);
            all += weight;
        }
    }
    for (size_t i = 0; i < finding->culprits.count; i++) {
        finding->culprits.items[i].share /= all;
    }
    gpui_finding_rank_culprits(finding);
}
