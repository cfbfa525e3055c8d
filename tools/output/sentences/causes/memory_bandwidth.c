// The sentences of memory-bandwidth.
#include <math.h>

#include "tools/analysis/causes/host_work.h"
#include "tools/output/advice/pids.h"
#include "tools/output/sentences/wording.h"

static void explain(const struct gpui_finding *finding, struct gpui_explanation *words) {
    const struct gpui_ledger *ledger = finding->ledger;
    const struct gpui_host_slowing *facts = finding->facts;
    gpui_say(&words->evidence,
             "Its host work took %.2f ms a step on a core, against %.2f %s, while "
             "others kept %.1f more cores busy.",
             gpui_ms(gpui_host_work_ns(ledger)), gpui_ms(gpui_host_work_ns(finding->baseline)),
             gpui_in_baseline(finding),
             fmax(0, gpui_others_load(ledger) - gpui_others_load(finding->baseline)));
    if (facts->probe_ratio > 0) {
        gpui_say(&words->evidence, "A fixed read from memory took %.2f times as long.",
                 facts->probe_ratio);
    }
    if (facts->sibling_load > 0) {
        const char *siblings =
            gpui_text(&ledger->profile->process->names, ledger->rows->host.group.siblings);
        gpui_say(&words->evidence,
                 "For %.0f%% of the time they ran on CPU %s, a hardware thread of its own core.",
                 100 * facts->sibling_load, siblings);
        gpui_say(&words->advice,
                 "Give each job whole cores; `lscpu -e` shows which CPUs share one.");
    } else {
        gpui_say(&words->advice, "Run the neighbour with fewer threads, or on another NUMA node "
                                 "if it was granted one: `numactl -N NODE --localalloc COMMAND`.");
    }
    gpui_advise_pause(finding, words);
}

const struct gpui_wording gpui_wording_memory_bandwidth = {"its host work runs slower",
                                                           GPUI_HOST_GAP, explain};
