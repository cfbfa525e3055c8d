#include "tools/analysis/host/owners.h"

#include <math.h>
#include <string.h>

enum {
    // Also ends a loop, which reused pids or a damaged trace can make.
    MAX_GENERATIONS = 64,
    // Fewer than this could be commands that someone typed into a shell.
    MIN_BRIEF_CHILDREN = 4,
    MAX_SPAWN_DEPTH = 3,
};

// A process that outlasts the run, or runs this long, is a job of its own, whatever started it.
#define BRIEF_SHARE 0.9
#define LONGEST_BRIEF_NS 60e9

static bool is_brief(const struct gpui_actor *actor, struct gpui_interval span) {
    return actor->seen.end_ns > span.start_ns &&
           gpui_length_ns(actor->seen) < fmin(BRIEF_SHARE * gpui_length_ns(span), LONGEST_BRIEF_NS);
}

// What started the job, or all else, is a launcher: its children are jobs of their own.
static bool may_own(const struct gpui_actor *parent) {
    return parent && !parent->above_job && parent->parent;
}

static bool is_worker(const struct gpui_actor *actor) {
    return may_own(actor->parent) && ((actor->flags & GPUI_PROCESS_FORKED) ||
                                      strstr(actor->command, "--multiprocessing-fork"));
}

// Such as make, above a compiler and its driver.
static struct gpui_actor *spawner_of(struct gpui_actor *actor) {
    struct gpui_actor *above = actor->parent;
    for (int i = 0; i < MAX_SPAWN_DEPTH && may_own(above); i++, above = above->parent) {
        if (above->brief_children >= MIN_BRIEF_CHILDREN) {
            return above;
        }
    }
    return actor;
}

static void count_brief_line(struct gpui_actor *actor) {
    for (int i = 0; i < MAX_SPAWN_DEPTH && actor->parent && !actor->in_brief_line;
         i++, actor = actor->parent) {
        actor->in_brief_line = true;
        actor->parent->brief_children++;
    }
}

static struct gpui_actor *owner_of(const struct gpui_cast *cast, struct gpui_actor *actor,
                                   struct gpui_interval span) {
    if (actor->flags & GPUI_PROCESS_KERNEL) {
        return cast->unnamed;
    }
    struct gpui_actor *above = actor;
    for (int i = 0; above && !above->above_job && i < MAX_GENERATIONS; i++, above = above->parent) {
        if (above->traced) {
            return above;
        }
    }
    actor = is_brief(actor, span) && !actor->above_job && actor->activity.gpu_use_ns <= 0
                ? spawner_of(actor)
                : actor;
    for (int i = 0; i < MAX_GENERATIONS && !actor->traced && is_worker(actor); i++) {
        actor = actor->parent;
    }
    return actor;
}

void gpui_find_owners(struct gpui_cast *cast, struct gpui_interval span) {
    struct gpui_actor *above = cast->job->parent;
    for (int i = 0; above && above != cast->job && i < MAX_GENERATIONS;
         i++, above = above->parent) {
        above->above_job = true;
    }
    for (size_t i = 0; i < cast->actors.count; i++) {
        struct gpui_actor *actor = cast->actors.items[i];
        if (actor->has_run && is_brief(actor, span)) {
            count_brief_line(actor);
        }
    }
    for (size_t i = 0; i < cast->actors.count; i++) {
        struct gpui_actor *actor = cast->actors.items[i];
        actor->owner = owner_of(cast, actor, span);
        actor->brief = is_brief(actor, span);
    }
    for (size_t i = 0; i < cast->actors.count; i++) {
        struct gpui_actor *actor = cast->actors.items[i];
        for (int j = 0; j < MAX_GENERATIONS && actor->owner->owner != actor->owner; j++) {
            actor->owner = actor->owner->owner;
        }
        if (actor->owner != actor) {
            actor->owner->activity.gpu_use_ns += actor->activity.gpu_use_ns;
            actor->owner->activity.other_gpu_use_ns += actor->activity.other_gpu_use_ns;
        }
    }
}
