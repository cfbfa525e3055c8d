// memory-bandwidth: the same host work ran slower while on a core, because of others' use of
// memory, caches or the core's other hardware thread.
#include <math.h>

#include "tools/analysis/causes/blame.h"
#include "tools/analysis/causes/cause.h"
#include "tools/analysis/causes/host_work.h"
#include "tools/analysis/causes/pid_advice.h"
#include "tools/analysis/ledger/serving.h"

// Host work varies by a tenth between runs with no neighbour, with clocks and cache layout.
#define MIN_SLOWDOWN 1.15

// The evidence is indirect, so a smaller part of a step is left unexplained.
#define MIN_STEP_SHARE 0.08

// Less of this is worth no mention.
#define MIN_SIBLING_LOAD 0.1

void gpui_cause_memory_bandwidth(struct gpui_excess *excess, struct gpui_finding *finding) {
    const struct gpui_ledger *ledger = excess->ledger;
    if (!excess->host_slowed) {
        return;
    }
    // Copies pass through the host's memory too.
    double lost_ns = gpui_claim_slower_copies(excess, MIN_SLOWDOWN) +
                     (gpui_has_lighter_load(ledger, excess->baseline)
                          ? 0
                          : gpui_claim_host_work(excess, MIN_SLOWDOWN));
    finding->ns_per_step = lost_ns > MIN_STEP_SHARE * gpui_step_ns(ledger) ? lost_ns : 0;
    gpui_suspect(excess, finding, gpui_memory_weight);
    gpui_say(&finding->evidence,
             "Its host work took %.2f ms a step on a core, against %.2f in the baseline, while "
             "others kept %.1f more cores busy.",
             gpui_ms(gpui_host_work_ns(ledger)), gpui_ms(gpui_host_work_ns(excess->baseline)),
             fmax(0, gpui_new_load(excess)));
    if (gpui_probe_ratio(excess) > 0) {
        gpui_say(&finding->evidence, "A fixed read from memory took %.2f times as long.",
                 gpui_probe_ratio(excess));
    }
    if (gpui_new_sibling_load(excess) > MIN_SIBLING_LOAD) {
        const char *siblings =
            gpui_text(&ledger->profile->process->names, ledger->rows->host.group.siblings);
        gpui_say(&finding->evidence,
                 "For %.0f%% of the time they ran on CPU %s, a hardware thread of its own core.",
                 100 * fmin(1, gpui_new_sibling_load(excess)), siblings);
        gpui_say(&finding->advice,
                 "Give each job whole cores; `lscpu -e` shows which CPUs share one.");
    } else {
        gpui_say(&finding->advice,
                 "Run the neighbour with fewer threads, or on another NUMA node "
                 "if it was granted one: `numactl -N NODE --localalloc COMMAND`.");
    }
    gpui_advise_pause(excess, finding);
}
