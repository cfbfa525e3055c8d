// Decides what a person would stop or move: a worker belongs to the process that started it.
#include "tools/analysis/host/host_process.h"

#include <string.h>

#include "common/system/clock.h"

enum {
    // Also ends a loop, which reused pids or a damaged trace can make.
    MAX_GENERATIONS = 64,
    // Fewer than this could be commands that someone typed.
    MIN_BRIEF_CHILDREN = 4,
};

// A process that has run this long is a job of its own, whatever started it.
#define LONGEST_BRIEF_NS (60 * GPUI_SECOND)

// So is a shell's command with more than this share of the time of all its brief ones.
#define MAX_COMMAND_SHARE (1.0 / 3)

// What a process did through its brief descendants.
struct subtree {
    double on_core_ns;
    double children_ns; // of that
    size_t children;
    uint64_t first_end_ns; // these two: of those descendants' samples
    uint64_t last_start_ns;
};

static bool is_brief(const struct gpui_host_process *process) {
    return process->seen.end_ns &&
           gpui_between(process->born_ns, process->seen.end_ns) < LONGEST_BRIEF_NS;
}

// What started the job, or all else, is a launcher: its children are jobs of their own.
static bool may_own(const struct gpui_host_process *parent) {
    return parent && !parent->above_job && parent->own_pid != 1;
}

// A script's subshells are the script, but those of a shell that someone types into are jobs.
static bool is_worker(const struct gpui_host_process *process) {
    return may_own(process->parent) &&
           (!gpui_is_shell(process->parent) || strchr(process->parent->command, ' ')) &&
           ((process->flags & GPUI_PROCESS_FORKED) ||
            strstr(process->command, "--multiprocessing-fork"));
}

// A service such as sshd or cron starts other users' jobs.
static bool is_brief_child(const struct gpui_host_process *process) {
    return is_brief(process) && may_own(process->parent) &&
           strcmp(process->user, process->parent->user) == 0;
}

static void add_to_ancestors(struct subtree *trees, const struct gpui_host_process *busy) {
    const struct gpui_host_process *at = busy;
    for (int i = 0; i < MAX_GENERATIONS && is_brief_child(at); i++, at = at->parent) {
        struct subtree *above = &trees[at->parent->number];
        above->first_end_ns =
            above->children ? gpui_min(above->first_end_ns, busy->seen.end_ns) : busy->seen.end_ns;
        above->last_start_ns = gpui_max(above->last_start_ns, busy->seen.start_ns);
        above->children += trees[at->number].on_core_ns <= 0;
        above->children_ns += busy->seen_on_core_ns;
        trees[at->number].on_core_ns += busy->seen_on_core_ns;
    }
}

// Such as make. A shell that started all its children at once only waits for them.
static bool keeps_spawning(const struct subtree *trees, const struct gpui_host_process *process) {
    const struct subtree *tree = &trees[process->number];
    return tree->children >= MIN_BRIEF_CHILDREN &&
           (!gpui_is_shell(process) || tree->first_end_ns <= tree->last_start_ns);
}

static struct gpui_host_process *spawner_of(const struct subtree *trees,
                                            struct gpui_host_process *process) {
    const struct gpui_host_process *at = process;
    for (int i = 0; i < MAX_GENERATIONS && is_brief_child(at); i++, at = at->parent) {
        bool stands_out = trees[at->number].on_core_ns >
                          MAX_COMMAND_SHARE * trees[at->parent->number].children_ns;
        if (keeps_spawning(trees, at->parent) && !(stands_out && gpui_is_shell(at->parent))) {
            return at->parent;
        }
    }
    return process;
}

static struct gpui_host_process *owner_of(const struct subtree *trees,
                                          struct gpui_host_process *process) {
    struct gpui_host_process *above = process;
    for (int i = 0; above && !above->above_job && i < MAX_GENERATIONS; i++, above = above->parent) {
        if (above->traced) {
            return above;
        }
    }
    if (is_worker(process)) {
        return process->parent;
    }
    return process->gpu_use_ns > 0 ? process : spawner_of(trees, process);
}

void gpui_find_owners(const gpui_host_processes *all, struct gpui_host_process *job,
                      struct gpui_host_process *unnamed) {
    struct gpui_host_process *above = job->parent;
    for (int i = 0; above && above != job && i < MAX_GENERATIONS; i++, above = above->parent) {
        above->above_job = true;
    }
    struct subtree *trees = gpui_allocate(all->count, sizeof *trees);
    for (size_t i = 0; i < all->count; i++) {
        if (all->items[i]->seen_on_core_ns > 0) {
            add_to_ancestors(trees, all->items[i]);
        }
    }
    for (size_t i = 0; i < all->count; i++) {
        struct gpui_host_process *process = all->items[i];
        process->owner = process->flags & GPUI_PROCESS_KERNEL ? unnamed : owner_of(trees, process);
        process->only_waits =
            process->above_job ||
            (process->owner == process && !process->traced &&
             (gpui_is_shell(process) ? !keeps_spawning(trees, process) : process->pid == 1));
    }
    free(trees);
    for (size_t i = 0; i < all->count; i++) {
        struct gpui_host_process *process = all->items[i];
        for (int j = 0; j < MAX_GENERATIONS && process->owner->owner != process->owner; j++) {
            process->owner = process->owner->owner;
        }
        if (process->owner != process) {
            process->owner->gpu_use_ns += process->gpu_use_ns;
            gpui_move_gpu_periods(&process->gpu_periods, &process->owner->gpu_periods);
        }
    }
}
