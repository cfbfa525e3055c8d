#include "tools/analysis/causes/core_loss.h"

#include <math.h>
#include <string.h>

#include "common/system/cores.h"
#include "tools/analysis/causes/blame.h"

// A thread spins for a pool only if the pool's members wait for at least this much of their time.
#define MIN_STARVED_SHARE 0.15

static double claim_spinning(struct gpui_excess *excess, enum gpui_bucket state, double share) {
    const struct gpui_loader_sums *loaders = &excess->ledger->sums.loaders;
    if (loaders->state_ns[state] <
        MIN_STARVED_SHARE * (loaders->state_ns[state] + loaders->state_ns[GPUI_BUCKET_ON_CORE])) {
        return 0;
    }
    double waited_ns = state == GPUI_BUCKET_RUNNABLE
                           ? GPUI_GROWTH(excess, loaders.all_runnable_ns)
                           : GPUI_GROWTH(excess, loaders.all_throttled_ns);
    return gpui_claim_on_core(excess, share * fmin(waited_ns, excess->on_core_ns));
}

struct gpui_core_loss gpui_take_core_loss(struct gpui_excess *excess, enum gpui_bucket state,
                                          struct gpui_core_shares shares) {

    // Waiting while the GPU works costs nothing, and makes none of these pools grow.
    double waited_ns = shares.submitters * (state == GPUI_BUCKET_RUNNABLE
                                                ? GPUI_GROWTH(excess, cores.runnable_ns)
                                                : GPUI_GROWTH(excess, cores.throttled_ns));
    double awake_ns = gpui_claim(excess, GPUI_POOL_AWAKE, waited_ns);
    double late_ns = gpui_claim(excess, GPUI_POOL_GPU_WAIT, waited_ns - awake_ns);
    double helpers_ns = gpui_claim_loader(excess, state, shares.helpers);
    helpers_ns += claim_spinning(excess, state, shares.helpers);
    if (helpers_ns > 0) { // a pool's members spin for each other too
        helpers_ns += gpui_claim_loader(excess, GPUI_BUCKET_ON_CORE,
                                        shares.helpers *
                                            (excess->loader_ns[GPUI_BUCKET_ON_CORE] < helpers_ns));
    }
    return (struct gpui_core_loss){awake_ns + late_ns, late_ns, helpers_ns};
}

struct gpui_core_shares gpui_own_core_shares(const struct gpui_excess *excess) {
    return (struct gpui_core_shares){gpui_own_share(excess, GPUI_CORES),
                                     gpui_own_share(excess, GPUI_LOADER_CORES)};
}

const char *gpui_starved_cores(const struct gpui_ledger *ledger, struct gpui_core_loss loss) {
    const char *cores = loss.helpers_ns > loss.submitters_ns ? ledger->rows->loader.affinity
                                                             : ledger->rows->affinity;
    return cores ? cores : "";
}

uint32_t gpui_starved_pid(const struct gpui_ledger *ledger, struct gpui_core_loss loss) {
    bool worker = loss.helpers_ns > loss.submitters_ns && ledger->rows->loader.pid;
    return worker ? (uint32_t)ledger->rows->loader.pid : ledger->process_table->job->pid;
}

cpu_set_t gpui_spare_cores(const struct gpui_ledger *ledger, const char *present, int most) {
    const struct gpui_process *process = ledger->profile->process;
    cpu_set_t granted =
        gpui_parse_cores(gpui_text(&process->names, ledger->rows->host.group.granted_cores));
    cpu_set_t idle = gpui_idle_cores(&ledger->sums.conditions);
    cpu_set_t allowed = gpui_parse_cores(present);
    cpu_set_t spare;
    CPU_ZERO(&spare);
    // A scheduler that sets no cgroup grants cores by binding alone, and the others are not the
    // job's.
    if ((process->header.flags & GPUI_SCHEDULED) &&
        (uint64_t)CPU_COUNT(&granted) >= ledger->rows->host.cores) {
        return spare;
    }
    // From the top, since the lowest cores take most interrupts.
    for (size_t core = GPUI_MAX_CORES; core-- > 0 && CPU_COUNT(&spare) < most;) {
        if (CPU_ISSET(core, &idle) && CPU_ISSET(core, &granted) && !CPU_ISSET(core, &allowed)) {
            CPU_SET(core, &spare);
        }
    }
    return spare;
}

double gpui_busy_threads(const struct gpui_ledger *ledger) {
    return fmin(CPU_SETSIZE, gpui_ratio(ledger->sums.cores.busy_threads_ns, ledger->wall_ns));
}

void gpui_describe_core_loss(const struct gpui_ledger *ledger, struct gpui_core_loss loss,
                             char **evidence) {
    const char *cores = gpui_starved_cores(ledger, loss);
    const char *plural = strpbrk(cores, ",-") ? "s" : "";
    const struct gpui_loader_sums *loaders = &ledger->sums.loaders;
    if (loss.helpers_ns > loss.submitters_ns) {
        gpui_say(evidence,
                 "It waits for its %s, such as %s in pid %u, allowed on core%s %s. They were "
                 "runnable without a core for %.0f%% of the time.",
                 ledger->rows->loader.pid ? "worker processes" : "other threads",
                 ledger->rows->loader.name ? ledger->rows->loader.name : "one",
                 gpui_starved_pid(ledger, loss), plural, cores,
                 gpui_percent_of_run(ledger, loaders->state_ns[GPUI_BUCKET_RUNNABLE] +
                                                 loaders->state_ns[GPUI_BUCKET_THROTTLED]));
    } else {
        gpui_say(
            evidence,
            "Its submitting threads, allowed on core%s %s, were runnable without a core for %.0f%% "
            "of the time.",
            plural, cores,
            gpui_percent_of_run(ledger,
                                ledger->sums.cores.runnable_ns + ledger->sums.cores.throttled_ns));
    }
}
