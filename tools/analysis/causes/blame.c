#include "tools/analysis/causes/blame.h"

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

static char *key_of(const struct gpui_host_process *host_process, enum likeness likeness) {
    if (likeness == SAME_PROCESS) {
        return gpui_format("%u %" PRIu64 " %" PRIu64 " %s", host_process->pid,
                           host_process->start_ticks, host_process->pid_namespace,
                           host_process->command);
    }
    int rank = host_process->traced ? host_process->traced->header.rank : -1;
    if (likeness == SAME_COMMAND) {
        return gpui_format("%d %s\n%s", rank, host_process->label,
                           host_process->traced ? host_process->traced->header.command
                                                : host_process->command);
    }
    return host_process->traced
               ? gpui_format("%d %s\n%s", rank, host_process->label,
                             gpui_base_name(host_process->traced->header.executable))
               : gpui_format("%s\n%.*s", host_process->user,
                             (int)strcspn(host_process->command, " "), host_process->command);
}

static bool was_active(const struct gpui_process_table *process_table,
                       const struct gpui_host_process *host_process) {
    return gpui_is_neighbour(process_table, host_process) &&
           (host_process->traced || host_process->activity.on_core_ns > 0 ||
            host_process->taken_ns[GPUI_GPU] > 0);
}

// Each earlier process serves once. Those with equal keys are chained through `next`.
static void match_by(enum likeness likeness, const struct gpui_process_table *process_table,
                     const struct gpui_process_table *earlier,
                     const struct gpui_host_process **matches, bool *taken) {
    struct gpui_intern first = {0};
    uint64_t *next = gpui_allocate(earlier->processes.count, sizeof *next);
    for (size_t i = earlier->processes.count; i-- > 0;) {
        if (!taken[i] && was_active(earlier, earlier->processes.items[i])) {
            char *key = key_of(earlier->processes.items[i], likeness);
            uint64_t *head = gpui_lookup(&first, key, strlen(key));
            next[i] = *head;
            *head = i;
            free(key);
        }
    }
    for (size_t i = 0; i < process_table->processes.count; i++) {
        if (!matches[i] && was_active(process_table, process_table->processes.items[i])) {
            char *key = key_of(process_table->processes.items[i], likeness);
            uint64_t *head = gpui_lookup(&first, key, strlen(key));
            if (*head) {
                matches[i] = earlier->processes.items[*head];
                taken[*head] = true;
                *head = next[*head];
            }
            free(key);
        }
    }
    free(next);
    gpui_intern_free(&first);
}

const struct gpui_host_process **
gpui_match_processes(const struct gpui_process_table *process_table,
                     const struct gpui_process_table *earlier) {
    const struct gpui_host_process **matches = (const struct gpui_host_process **)gpui_allocate(
        process_table->processes.count, sizeof(void *));
    if (earlier) {
        bool *taken = gpui_allocate(earlier->processes.count, sizeof *taken);
        for (enum likeness likeness = 0; likeness < LIKENESSES; likeness++) {
            match_by(likeness, process_table, earlier, matches, taken);
        }
        free(taken);
        matches[process_table->job->number] = earlier->job;
        matches[process_table->unnamed->number] = earlier->unnamed;
    }
    return matches;
}

static double taken_ns(const struct gpui_excess *excess,
                       const struct gpui_host_process *host_process, enum gpui_resource resource) {
    const struct gpui_host_process *before = excess->earlier[host_process->number];
    return fmax(0, gpui_per_step(excess->ledger, host_process->taken_ns[resource]) -
                       (before ? gpui_per_step(excess->baseline, before->taken_ns[resource]) : 0));
}

static double all_taken_ns(const struct gpui_excess *excess, enum gpui_resource resource) {
    const struct gpui_process_table *process_table = excess->ledger->process_table;
    double sum_ns = 0;
    for (size_t i = 0; i < process_table->processes.count; i++) {
        sum_ns += taken_ns(excess, process_table->processes.items[i], resource);
    }
    return sum_ns;
}

double gpui_own_share(const struct gpui_excess *excess, enum gpui_resource resource) {
    return gpui_ratio(taken_ns(excess, excess->ledger->process_table->job, resource),
                      all_taken_ns(excess, resource));
}

double gpui_blame(const struct gpui_excess *excess, struct gpui_finding *finding,
                  enum gpui_resource resource, double share, unsigned how) {
    const struct gpui_process_table *process_table = excess->ledger->process_table;
    double all_ns = all_taken_ns(excess, resource) -
                    (how & GPUI_BLAME_JOB_TOO ? 0 : taken_ns(excess, process_table->job, resource));
    double unnamed = share;
    for (size_t i = 0; i < process_table->processes.count; i++) {
        const struct gpui_host_process *host_process = process_table->processes.items[i];
        if (host_process != process_table->unnamed &&
            (host_process != process_table->job || (how & GPUI_BLAME_JOB_TOO))) {
            double part = share * gpui_ratio(taken_ns(excess, host_process, resource), all_ns);
            bool guessed =
                host_process->guessed_ns[resource] * 2 > host_process->taken_ns[resource];
            gpui_finding_blame(finding, host_process, part, guessed || (how & GPUI_BLAME_SUSPECTS));
            unnamed -= part;
        }
    }
    return unnamed;
}

double gpui_new_rate(const struct gpui_excess *excess, double now, double before) {
    return gpui_ratio(now, (double)excess->ledger->steps.steady_ns) -
           (excess->baseline ? gpui_ratio(before, (double)excess->baseline->steps.steady_ns) : 0);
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

void gpui_suspect(const struct gpui_excess *excess, struct gpui_finding *finding,
                  double (*weight_of)(const struct gpui_excess *,
                                      const struct gpui_host_process *)) {
    const struct gpui_process_table *process_table = excess->ledger->process_table;
    double all = 0;
    for (size_t i = 0; i < process_table->processes.count; i++) {
        const struct gpui_host_process *host_process = process_table->processes.items[i];
        if (gpui_is_neighbour(process_table, host_process) &&
            tracks_loss(excess->ledger, &host_process->activity)) {
            double weight = fmax(0, weight_of(excess, host_process));
            gpui_finding_blame(finding, host_process, weight, true);
            all += weight;
        }
    }
    for (size_t i = 0; i < finding->culprits.count; i++) {
        finding->culprits.items[i].share /= all;
    }
    gpui_finding_rank_culprits(finding);
}
