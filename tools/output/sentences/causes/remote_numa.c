// The sentences of remote-numa.
#include "tools/analysis/causes/remote_numa.h"
#include "common/system/cores.h"
#include "tools/output/advice/launchers.h"
#include "tools/output/sentences/wording.h"
#include "tools/output/words.h"

// A node with less of the memory than this is not worth naming.
#define MAIN_SHARE 0.1

static uint64_t main_nodes(const uint64_t *bytes_by_node) {
    uint64_t nodes = 0;
    for (size_t node = 0; node < GPUI_MAX_NODES; node++) {
        uint64_t bit = UINT64_C(1) << node;
        nodes |= gpui_share_off_nodes(bytes_by_node, ~bit) >= MAIN_SHARE ? bit : 0;
    }
    return nodes;
}

static void explain(const struct gpui_finding *finding, struct gpui_explanation *words) {
    const struct gpui_numa_distance *distance = finding->facts;
    char **evidence = &words->evidence;
    const struct gpui_profile *profile = finding->ledger->profile;
    char cores[GPUI_CORE_LIST_BYTES];
    gpui_format_cores(&distance->cores, cores, sizeof cores);
    char *nodes = gpui_node_list(distance->nodes);
    gpui_say(
        evidence,
        "Its GPU is next to NUMA node %s (cores %s). Its submitting threads, allowed on %s, ran "
        "elsewhere for %.0f%% of their time.",
        nodes, cores, gpui_text(&profile->process->names, profile->threads.items[0].affinity),
        100 * distance->threads);
    if (distance->memory > 0) {
        char *far = gpui_node_list(main_nodes(distance->bytes_by_node) & ~distance->nodes);
        gpui_say(evidence, "%.0f%% of its %smemory lies %s%s.", 100 * distance->memory,
                 profile->placement.pinned_seen_ns ? "pinned " : "",
                 far[0] ? "on node " : "elsewhere", far);
        free(far);
    }
    gpui_advise_nodes(profile->process, nodes, &words->advice);
    free(nodes);
    if (finding->ns_per_step > 0) {
        gpui_say(evidence,
                 "The baseline was nearer, and against it, copies take %.2f ms more a step, and "
                 "the host %.2f ms.",
                 gpui_ms(distance->copies_ns), gpui_ms(distance->host_ns));
    } else {
        gpui_say(&words->advice, "To measure the cost, compare with such a run.");
    }
}

const struct gpui_wording gpui_wording_remote_numa = {"its memory is far from its GPU",
                                                      GPUI_SLOW_STEP, explain};
