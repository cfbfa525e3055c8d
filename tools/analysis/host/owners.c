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

static bool is_brief(const struct gpui_host_process *host_process, struct gpui_interval span) {
    return host_process->seen.end_ns > span.start_ns &&
           gpui_length_ns(host_process->seen) <
               fmin(BRIEF_SHARE * gpui_length_ns(span), LONGEST_BRIEF_NS);
}

// What started the job, or all else, is a launcher: its children are jobs of their own.
static bool may_own(const struct gpui_host_process *parent) {
    return parent && !parent->above_job && parent->parent;
}

static bool is_worker(const struct gpui_host_process *host_process) {
    return may_own(host_process->parent) &&
           ((host_process->flags & GPUI_PROCESS_FORKED) ||
            strstr(host_process->command, "--multiprocessing-fork"));
}

// Such as make, above a compiler and its driver.
static struct gpui_host_process *spawner_of(struct gpui_host_process *host_process) {
    struct gpui_host_process *above = host_process->parent;
    for (int i = 0; i < MAX_SPAWN_DEPTH && may_own(above); i++, above = above->parent) {
        if (above->brief_children >= MIN_BRIEF_CHILDREN) {
            return above;
        }
    }
    return host_process;
}

static void count_brief_line(struct gpui_host_process *host_process) {
    for (int i = 0; i < MAX_SPAWN_DEPTH && host_process->parent && !host_process->in_brief_line;
         i++, host_process = host_process->parent) {
        host_process->in_brief_line = true;
        host_process->parent->brief_children++;
    }
}

static struct gpui_host_process *owner_of(const struct gpui_process_table *process_table,
                                          struct gpui_host_process *host_process,
                                          struct gpui_interval span) {
    if (host_process->flags & GPUI_PROCESS_KERNEL) {
        return process_table->unnamed;
    }
    struct gpui_host_process *above = host_process;
    for (int i = 0; above && !above->above_job && i < MAX_GENERATIONS; i++, above = above->parent) {
        if (above->traced) {
            return above;
        }
    }
    host_process =
        is_brief(host_process, span) && !host_process->above_job && host_process->gpu_use_ns <= 0
            ? spawner_of(host_process)
            : host_process;
    for (int i = 0; i < MAX_GENERATIONS && !host_process->traced && is_worker(host_process); i++) {
        host_process = host_process->parent;
    }
    return host_process;
}

void gpui_find_owners(struct gpui_process_table *process_table, struct gpui_interval span) {
    struct gpui_host_process *above = process_table->job->parent;
    for (int i = 0; above && above != process_table->job && i < MAX_GENERATIONS;
         i++, above = above->parent) {
        above->above_job = true;
    }
    for (size_t i = 0; i < process_table->processes.count; i++) {
        struct gpui_host_process *host_process = process_table->processes.items[i];
        if (host_process->has_run && is_brief(host_process, span)) {
            count_brief_line(host_process);
        }
    }
    for (size_t i = 0; i < process_table->processes.count; i++) {
        struct gpui_host_process *host_process = process_table->processes.items[i];
        host_process->owner = owner_of(process_table, host_process, span);
        host_process->brief = is_brief(host_process, span);
    }
    for (size_t i = 0; i < process_table->processes.count; i++) {
        struct gpui_host_process *host_process = process_table->processes.items[i];
        for (int j = 0; j < MAX_GENERATIONS && host_process->owner->owner != host_process->owner;
             j++) {
            host_process->owner = host_process->owner->owner;
        }
        if (host_process->owner != host_process) {
            host_process->owner->gpu_use_ns += host_process->gpu_use_ns;
        }
    }
}
