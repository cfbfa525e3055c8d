// cpu-wait: the threads that feed the GPU were runnable while others had their cores.
#include <math.h>
#include <string.h>

#include "tools/analysis/causes/cause.h"

// Below this, the part that no traced neighbour explains is within the error of the samples.
#define MIN_NOTABLE_SHARE 0.2

// Its own threads are worth a note from this share of a step.
#define MIN_OWN_SHARE 0.05

struct holders {
    double traced_ns; // each a step
    double own_ns;
    double unseen_ns;
};

static double all_of(struct holders holders) {
    return holders.traced_ns + holders.own_ns + holders.unseen_ns;
}

static const char *allowed_cores(const struct gpui_ledger *ledger) {
    return gpui_text(&ledger->summary->process->names, ledger->cores.affinity);
}

static struct holders holders_of(const struct gpui_ledger *ledger) {
    double traced_ns = 0;
    for (size_t i = 0; i < ledger->cores.rivals.count; i++) {
        traced_ns += ledger->cores.rivals.items[i].held_ns;
    }
    double unseen_ns = fmax(0, ledger->cores.vacated_ns - traced_ns - ledger->cores.own_held_ns);
    return (struct holders){gpui_per_step(ledger, traced_ns),
                            gpui_per_step(ledger, ledger->cores.own_held_ns),
                            gpui_per_step(ledger, unseen_ns)};
}

// What its own threads take from each other, it would lose alone too.
static double lost_to_others_ns(struct gpui_case *inquiry) {
    const struct gpui_ledger *ledger = inquiry->ledger;
    struct holders holders = holders_of(ledger);
    double runnable_ns = gpui_per_step(ledger, ledger->bucket_ns[GPUI_BUCKET_RUNNABLE]);
    double own_ns = runnable_ns * gpui_ratio(holders.own_ns, all_of(holders));
    if (own_ns > MIN_OWN_SHARE * gpui_step_ns(ledger)) {
        gpui_add_note(inquiry->notes, "own-threads", "Allow it more cores.",
                      "For %.0f%% of a step, its submitting threads wait while its other threads, "
                      "the tracer's among them, have their cores (%s).",
                      100 * own_ns / gpui_step_ns(ledger), allowed_cores(ledger));
    }
    return runnable_ns - own_ns;
}

// Sets `uncertain` if most of it is a longer wait for the GPU, which may have other reasons too.
static double lost_ns(struct gpui_case *inquiry, bool *uncertain) {
    const struct gpui_ledger *ledger = inquiry->ledger;
    const struct gpui_ledger *baseline = inquiry->baseline;
    if (!baseline) {
        return lost_to_others_ns(inquiry);
    }
    // Waiting while the GPU works costs nothing, and makes none of these pools grow.
    double waited_ns = gpui_per_step(ledger, ledger->cores.runnable_ns) -
                       gpui_per_step(baseline, baseline->cores.runnable_ns);
    double awake_ns = gpui_claim(inquiry, GPUI_POOL_AWAKE, waited_ns);
    double late_ns = gpui_claim(inquiry, GPUI_POOL_GPU_WAIT, waited_ns - awake_ns);
    *uncertain = late_ns > awake_ns && ledger->gpu.waited_ns > 0;
    return awake_ns + late_ns;
}

static char *describe(const struct gpui_ledger *ledger, const struct gpui_finding *finding,
                      struct holders holders) {
    const char *cores = allowed_cores(ledger);
    double all_ns = all_of(holders);
    char *culprits = gpui_finding_name_culprits(finding);
    char *traced = gpui_format(" Of the time that others ran there, %.0f%% went to %s.",
                               100 * gpui_ratio(holders.traced_ns, all_ns), culprits);
    char *evidence = gpui_format(
        "Its submitting threads, allowed on core%s %s, were runnable without a core for %.0f%% of "
        "the time.%s%s%s",
        strpbrk(cores, ",-") ? "s" : "", cores,
        100 * gpui_ratio(ledger->cores.runnable_ns, (double)ledger->steps.steady_ns),
        finding->culprits.count ? traced : "",
        holders.own_ns > MIN_NOTABLE_SHARE * all_ns ? " Its own other threads ran there too." : "",
        holders.unseen_ns > MIN_NOTABLE_SHARE * all_ns
            ? " Traced processes do not account for all of it: one that is not traced, or a CPU "
              "quota, took the rest."
            : "");
    free(traced);
    free(culprits);
    return evidence;
}

// What the rival held in a step, beyond what it held in the baseline.
static double held_by(const struct gpui_case *inquiry, const struct gpui_core_rival *rival) {
    double held_ns = gpui_per_step(inquiry->ledger, rival->held_ns);
    const struct gpui_process *before = gpui_in_baseline(inquiry, rival->process);
    for (size_t i = 0; inquiry->baseline && i < inquiry->baseline->cores.rivals.count; i++) {
        const struct gpui_core_rival *old = &inquiry->baseline->cores.rivals.items[i];
        held_ns -= old->process == before ? gpui_per_step(inquiry->baseline, old->held_ns) : 0;
    }
    return fmax(0, held_ns);
}

void gpui_cause_cpu_wait(struct gpui_case *inquiry, struct gpui_finding *finding) {
    const struct gpui_ledger *ledger = inquiry->ledger;
    bool uncertain = false;
    finding->ns_per_step = lost_ns(inquiry, &uncertain);

    struct holders holders = holders_of(ledger);
    if (inquiry->baseline) { // what it put up with alone too is not part of the slowdown
        struct holders before = holders_of(inquiry->baseline);
        holders.traced_ns = 0;
        for (size_t i = 0; i < ledger->cores.rivals.count; i++) {
            holders.traced_ns += held_by(inquiry, &ledger->cores.rivals.items[i]);
        }
        holders.own_ns = fmax(0, holders.own_ns - before.own_ns);
        holders.unseen_ns = fmax(0, holders.unseen_ns - before.unseen_ns);
    } else {
        holders.own_ns = 0;
    }
    double all_ns = all_of(holders);
    for (size_t i = 0; i < ledger->cores.rivals.count; i++) {
        const struct gpui_core_rival *rival = &ledger->cores.rivals.items[i];
        gpui_finding_blame(finding, rival->process, gpui_ratio(held_by(inquiry, rival), all_ns),
                           uncertain);
    }
    gpui_finding_rank_culprits(finding);

    finding->evidence = describe(ledger, finding, holders);
    if (finding->culprits.count && holders.traced_ns > holders.unseen_ns) {
        finding->advice =
            gpui_format("Give each job cores of its own: taskset -acp CORES %u, with CORES outside "
                        "this job's; or start the jobs with fewer threads.",
                        finding->culprits.items[0].process->header.pid);
    } else {
        finding->advice = gpui_format("See who runs there with: ps -eLo psr,pcpu,pid,comm "
                                      "--sort=-pcpu | head; then give this job more cores, or "
                                      "fewer threads.");
    }
}
