// remote-numa: its threads or its memory are on another NUMA node than its GPU.
#include <math.h>

#include "common/system/cores.h"
#include "tools/analysis/causes/cause.h"
#include "tools/analysis/causes/host_work.h"
#include "tools/analysis/causes/launchers.h"
#include "tools/analysis/host/topology.h"

// An unbound job on two nodes is away half of the time, or has half of its pages there, by chance.
#define MIN_REMOTE_SHARE 0.7
#define MIN_SHARE_CHANGE 0.4

// Where its copies take less of the time than this, the far node costs it next to nothing.
#define MIN_COPY_SHARE 0.1

// Copies and host work vary by this much between runs.
#define MIN_SLOWDOWN 1.1

struct distance {
    uint64_t nodes; // those next to any of its GPUs; 0: not known
    cpu_set_t cores;
    double threads; // the shares that are elsewhere
    double memory;
    const uint64_t *bytes_by_node; // its pinned memory, or with none, all of it
    bool bound_away;
};

static struct distance measure(const struct gpui_ledger *ledger) {
    const struct gpui_profile *profile = ledger->profile;
    const struct gpui_placement *placement = &profile->placement;
    struct distance distance = {0};
    for (size_t i = 0; i < profile->devices.count; i++) {
        const struct gpui_machine_gpu *gpu =
            gpui_topology_of(ledger->rows->machine,
                             gpui_device_of(&profile->process->names, profile->devices.items[i]));
        if (!gpu || !gpu->nodes || !CPU_COUNT(&gpu->cores)) {
            return (struct distance){0};
        }
        distance.nodes |= gpu->nodes;
        CPU_OR(&distance.cores, &distance.cores, &gpu->cores);
    }
    if (distance.nodes && profile->threads.count) {
        distance.bytes_by_node =
            placement->pinned_seen_ns ? placement->pinned_bytes : placement->all_bytes;
        distance.threads = gpui_share_off_cores(placement, &distance.cores);
        distance.memory = gpui_share_off_nodes(distance.bytes_by_node, distance.nodes);
        cpu_set_t allowed = gpui_parse_cores(
            gpui_text(&profile->process->names, profile->threads.items[0].affinity));
        CPU_AND(&allowed, &allowed, &distance.cores);
        distance.bound_away = distance.threads > MIN_REMOTE_SHARE && !CPU_COUNT(&allowed);
    }
    return distance;
}

static void explain(const struct gpui_ledger *ledger, const struct distance *distance,
                    char **evidence, char **advice) {
    const struct gpui_profile *profile = ledger->profile;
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
        char *far = gpui_node_list(gpui_main_nodes(distance->bytes_by_node) & ~distance->nodes);
        gpui_say(evidence, "%.0f%% of its %smemory lies %s%s.", 100 * distance->memory,
                 profile->placement.pinned_seen_ns ? "pinned " : "",
                 far[0] ? "on node " : "elsewhere", far);
        free(far);
    }
    gpui_advise_nodes(profile->process, nodes, advice);
    free(nodes);
}

static bool moved_away(double share, double share_before) {
    return share > share_before + MIN_SHARE_CHANGE;
}

void gpui_cause_remote_numa(struct gpui_excess *excess, struct gpui_finding *finding) {

    struct distance now = measure(excess->ledger);
    struct distance before = measure(excess->baseline);
    bool threads_moved = moved_away(now.threads, before.threads);
    if (!before.nodes || !(threads_moved || moved_away(now.memory, before.memory))) {
        return;
    }
    double copies_ns = gpui_claim_slower_copies(excess, MIN_SLOWDOWN);
    // Host work slows down only where the threads and the memory are apart from each other too.
    double host_ns =
        fabs(now.threads - now.memory) > MIN_SHARE_CHANGE && gpui_has_same_command(excess)
            ? gpui_claim_host_work(excess, MIN_SLOWDOWN)
            : 0;
    if (threads_moved) {
        host_ns += gpui_claim_on_core(excess, GPUI_GROWTH(excess, bucket_ns[GPUI_BUCKET_IN_CALL]) -
                                                  host_ns);
    }
    finding->ns_per_step = copies_ns + host_ns;
    finding->alone_ns = finding->ns_per_step;
    explain(excess->ledger, &now, &finding->evidence, &finding->advice);
    gpui_say(
        &finding->evidence,
        "The baseline was nearer, and against it, copies take %.2f ms more a step, and the host "
        "%.2f ms.",
        gpui_ms(copies_ns), gpui_ms(host_ns));
}

void gpui_hazard_remote_numa(const struct gpui_ledger *ledger, const struct gpui_ledger *baseline,
                             struct gpui_note *note) {
    (void)baseline;
    struct distance distance = measure(ledger);
    double copying_ns =
        ledger->sums.link.time_ns[GPUI_UPLOAD] + ledger->sums.link.time_ns[GPUI_DOWNLOAD];
    bool copies_much = copying_ns > MIN_COPY_SHARE * ledger->sums.time_ns;
    if (distance.bound_away || (copies_much && distance.memory > MIN_REMOTE_SHARE)) {
        explain(ledger, &distance, &note->evidence, &note->advice);
        gpui_say(&note->advice, "To price it, compare with such a run.");
    }
}
