// no-peer-access: data for another GPU of the same host went through the host's memory.
#include <inttypes.h>
#include <math.h>

#include "tools/analysis/baseline/scaling.h"
#include "tools/analysis/causes/cause.h"
#include "tools/analysis/causes/gpu_loss.h"
#include "tools/analysis/host/topology.h"
#include "tools/analysis/jobs/job.h"
#include "tools/analysis/phrases.h"

// A few values that ranks sum on the host, such as a loss, are no transfer between GPUs.
#define MIN_MEAN_BYTES 4096

// Copies that grow by less than this with more GPUs may be the inputs and results that they were.
#define MIN_COPY_GROWTH 2.5

// The two GPUs of a passage. Either is NULL where the machine was not recorded.
struct gpu_pair {
    const struct gpui_machine_gpu *from;
    const struct gpui_machine_gpu *to;
    bool unreachable;
};

struct detours {
    double copies_ns; // in the steady time
    uint64_t copies;  // these two: in the whole trace
    uint64_t bytes;
    const struct gpui_passage *largest; // NULL: only the pair is known
    struct gpu_pair pair;
    bool all_unreachable; // all other ranks are on this host, and none can be reached
};

static struct gpu_pair pair_of(const struct gpui_machine *machine, const struct gpui_device *from,
                               const struct gpui_device *to) {
    struct gpu_pair pair = {gpui_topology_of(machine, from), gpui_topology_of(machine, to), false};
    pair.unreachable =
        pair.from && pair.to &&
        pair.from->pairs[pair.to - machine->gpus].peer_access == GPUI_PEER_IMPOSSIBLE;
    return pair;
}

// Of the ranks that `peer` may mean, on this host and on another GPU: one that cannot be reached if
// there is one. Counts how many there are, and how many of those cannot.
static void find_rank_pair(const struct gpui_ledger *ledger, uint64_t peer, struct gpu_pair *found,
                           size_t counts[2]) {
    const struct gpui_job_process *own = ledger->profile->job_process;
    for (size_t i = 0; own && own->job && i < own->job->members.count; i++) {
        const struct gpui_job_process *other = own->job->members.items[i];
        struct gpu_pair pair = pair_of(ledger->rows->machine, own->gpu, other->gpu);
        bool meant = peer == GPUI_ANY_RANK || peer == (uint64_t)other->process->header.rank + 1;
        if (meant && other->host == own->host && pair.from && pair.to && pair.from != pair.to) {
            *found = !counts[0] || (pair.unreachable && !counts[1]) ? pair : *found;
            counts[0]++;
            counts[1] += pair.unreachable;
        }
    }
}

static bool was_staged(const struct gpui_profile *profile, const struct gpui_passage *passage) {
    const struct gpui_transfers *transfers = &profile->transfers;

    for (size_t i = 0; i < transfers->routes.count; i++) {
        const struct gpui_route *route = &transfers->routes.items[i];
        if (route->device == passage->device && route->peer == passage->other &&
            route->through_host) {
            return true;
        }
    }
    // A rank may be given access along with another process's memory, out of the trace's sight.
    bool may_have_imported = gpui_world_size(profile->process) > 1;

    return passage->other && !may_have_imported &&
           !gpui_enabled_peer_access(&transfers->staging, passage->device, passage->other);
}

static bool is_detour(const struct gpui_ledger *ledger, const struct gpui_passage *passage,
                      struct gpu_pair *pair) {
    const struct gpui_names *names = &ledger->profile->process->names;
    if (passage->bytes < MIN_MEAN_BYTES * passage->copies) {
        return false;
    }
    if (passage->way == GPUI_BY_MPI) {
        size_t counts[2] = {0};
        find_rank_pair(ledger, passage->other, pair, counts);
        // What goes only one way may be the program's input or output. And what also goes to
        // another host has to pass through this one, or through its network card.
        const struct gpui_staging *staging = &ledger->profile->transfers.staging;
        return counts[0] && staging->sends_from_gpu && staging->receives_for_gpu &&
               (passage->other != GPUI_ANY_RANK || ledger->profile->job_process->job->hosts == 1);
    }
    *pair = pair_of(ledger->rows->machine, gpui_device_of(names, passage->device),
                    gpui_device_of(names, passage->other));
    return passage->way == GPUI_BY_HAND || pair->unreachable ||
           was_staged(ledger->profile, passage);
}

// Of a process's own GPUs: a pair that cannot be reached if there is one.
static struct gpu_pair own_pair(const struct gpui_ledger *ledger) {
    const struct gpui_profile *profile = ledger->profile;
    const struct gpui_names *names = &profile->process->names;
    struct gpu_pair pair = {0};
    for (size_t i = 1; !pair.unreachable && i < profile->devices.count; i++) {
        pair = pair_of(ledger->rows->machine, gpui_device_of(names, profile->devices.items[0]),
                       gpui_device_of(names, profile->devices.items[i]));
    }
    return pair;
}

static struct detours find_detours(const struct gpui_ledger *ledger) {
    struct detours detours = {0};
    const struct gpui_staging *staging = &ledger->profile->transfers.staging;
    size_t counts[2] = {0};
    find_rank_pair(ledger, GPUI_ANY_RANK, &detours.pair, counts);
    detours.all_unreachable =
        counts[1] && counts[1] + 1 == gpui_world_size(ledger->profile->process);
    if (!counts[0] && gpui_count_busy_gpus(ledger->profile) > 1) {
        detours.pair = own_pair(ledger);
    }
    for (size_t i = 0; i < staging->passages.count; i++) {
        const struct gpui_passage *passage = &staging->passages.items[i];
        struct gpu_pair pair = {0};
        if (is_detour(ledger, passage, &pair)) {
            detours.copies_ns += ledger->sums.exposure.passage_ns[i];
            detours.copies += passage->copies;
            detours.bytes += passage->bytes;
            if (!detours.largest || passage->bytes > detours.largest->bytes) {
                detours.largest = passage;
                detours.pair = pair;
            }
        }
    }
    return detours;
}

// Where no rank can reach another, whatever they exchange goes through the host too.
static double exchange_ns(const struct gpui_ledger *ledger, const struct detours *detours) {
    bool is_gpu_data =
        detours->largest ? detours->largest->way == GPUI_BY_MPI : ledger->sums.nccl_ns > 0;
    return detours->all_unreachable && is_gpu_data
               ? gpui_per_step(ledger, ledger->sums.bucket_ns[GPUI_BUCKET_EXCHANGE])
               : 0;
}

static struct gpui_flow all_copies(const struct gpui_profile *profile) {
    struct gpui_flow sum = {0};
    for (size_t i = 0; i < profile->transfers.routes.count; i++) {
        sum.bytes += profile->transfers.routes.items[i].timed.bytes;
        sum.time_ns += profile->transfers.routes.items[i].timed.time_ns;
    }
    return sum;
}

// For a step, as far as no kernel hid them.
static struct gpui_flow host_copies(const struct gpui_ledger *ledger) {
    const struct gpui_link_sums *link = &ledger->sums.link;
    return (struct gpui_flow){
        gpui_per_step(ledger, link->bytes[GPUI_UPLOAD] + link->bytes[GPUI_DOWNLOAD]),
        gpui_per_step(ledger, link->time_ns[GPUI_UPLOAD] + link->time_ns[GPUI_DOWNLOAD])};
}

// Data may be passed on by means that are not traced. Then copies both ways are the only sign.
static bool may_stage_unseen(const struct gpui_ledger *ledger, const struct detours *detours) {
    return detours->pair.unreachable && !detours->largest &&
           gpui_copies_both_ways(&ledger->profile->transfers.routes, ledger->steps->count);
}

// The time of such copies, if they came with the added GPUs.
static double added_copies_ns(const struct gpui_ledger *ledger,
                              const struct gpui_ledger *baseline) {
    double own_gpus =
        (double)gpui_count_busy_gpus(ledger->profile) / gpui_count_busy_gpus(baseline->profile);
    struct gpui_flow now = host_copies(ledger);
    double usual_bytes = own_gpus * host_copies(baseline).bytes;
    bool added = gpui_job_gpus(ledger->profile) > gpui_job_gpus(baseline->profile) &&
                 now.bytes > MIN_COPY_GROWTH * usual_bytes;
    return added ? now.time_ns * (1 - usual_bytes / now.bytes) : 0;
}

static void describe_pair(const struct gpui_ledger *ledger, const struct detours *detours,
                          char **evidence) {
    const struct gpu_pair *pair = &detours->pair;
    if (!pair->from || !pair->to) {
        gpui_say(evidence,
                 "The machine's wiring is not in the trace, so it is not known whether its "
                 "GPUs can reach each other.");
        return;
    }
    size_t a = (size_t)(pair->from - ledger->rows->machine->gpus);
    size_t b = (size_t)(pair->to - ledger->rows->machine->gpus);
    const char *state = "may have no peer access";
    if (pair->from->pairs[b].peer_access != GPUI_PEER_UNKNOWN) {
        state = pair->unreachable
                    ? "cannot reach each other"
                    : "can reach each other, but peer access is not enabled or not used";
    }
    char *path = gpui_describe_path(ledger->rows->machine, gpui_min(a, b), gpui_max(a, b));
    gpui_say(evidence, "GPU %zu (%.12s) and GPU %zu (%.12s) of the host %s. They are joined %s.", a,
             pair->from->uuid, b, pair->to->uuid, state, path);
    free(path);
}

static void describe(const struct gpui_ledger *ledger, const struct detours *detours,
                     char **evidence) {
    static const char *const ways[] = {[GPUI_BY_PEER_COPY] = "staged by the driver",
                                       [GPUI_BY_HAND] = "by way of the program's own buffer",
                                       [GPUI_BY_MPI] = "on their way to or from MPI"};
    describe_pair(ledger, detours, evidence);
    if (detours->largest) {
        gpui_say(evidence, "%" PRIu64 " copies, of %s in all, went through the host, %s.",
                 detours->copies, gpui_size_phrase((double)detours->bytes).text,
                 ways[detours->largest->way]);
    }
    if (detours->largest && !gpui_has_period(ledger->steps)) {
        double time_ns =
            gpui_ratio((double)detours->bytes, gpui_bytes_per_ns(all_copies(ledger->profile)));
        if (time_ns > 0) {
            gpui_say(evidence, "They take about %s in all.", gpui_time_phrase(time_ns).text);
        }
    } else if (detours->copies_ns > 0) {
        gpui_say(evidence, "They take %s a step.",
                 gpui_time_phrase(gpui_per_step(ledger, detours->copies_ns)).text);
    }
    if (may_stage_unseen(ledger, detours)) {
        gpui_say(evidence,
                 "Whatever they exchange goes through the host, and each step copies down and up.");
        if (host_copies(ledger).time_ns > 0) {
            gpui_say(evidence, "Those copies, of %s, take %s.",
                     gpui_size_phrase(host_copies(ledger).bytes).text,
                     gpui_time_phrase(host_copies(ledger).time_ns).text);
        }
    }
    if (exchange_ns(ledger, detours) > 0) {
        gpui_say(evidence, "The exchange between the ranks, through the host, takes %s.",
                 gpui_time_phrase(exchange_ns(ledger, detours)).text);
    }
}

// NVML also shows GPUs that a scheduler has given to other jobs.
static bool is_available(const struct gpui_ledger *ledger, const struct gpu_pair *present,
                         const struct gpui_machine_gpu *gpu) {
    const struct gpui_process *process = ledger->profile->process;
    bool granted = !(process->header.flags & GPUI_SCHEDULED);
    for (uint64_t id = 1; id < process->names.devices.count; id++) {
        granted |=
            gpui_topology_of(ledger->rows->machine, gpui_device_of(&process->names, id)) == gpu;
    }
    return gpu == present->from || gpu == present->to ||
           (granted && !gpui_gpu_is_used(ledger, gpu->uuid));
}

static struct gpu_pair best_available_pair(const struct gpui_ledger *ledger,
                                           const struct gpu_pair *present) {
    const struct gpui_machine *machine = ledger->rows->machine;
    bool available[GPUI_MAX_GPUS];
    for (size_t i = 0; i < machine->gpu_count; i++) {
        available[i] = is_available(ledger, present, &machine->gpus[i]);
    }
    struct gpu_pair best = {0};
    uint64_t best_merit = 0;
    for (size_t a = 0; a < machine->gpu_count; a++) {
        for (size_t b = a + 1; b < machine->gpu_count; b++) {
            uint64_t merit = gpui_pair_merit(&machine->gpus[a].pairs[b]);
            if (available[a] && available[b] && merit > best_merit) {
                best = (struct gpu_pair){&machine->gpus[a], &machine->gpus[b], false};
                best_merit = merit;
            }
        }
    }
    return best;
}

static void advise_other_pair(const struct gpui_ledger *ledger, const struct gpu_pair *present,
                              char **advice) {
    const struct gpui_machine *machine = ledger->rows->machine;
    struct gpu_pair best = best_available_pair(ledger, present);
    if (!best.from) {
        gpui_say(advice, "No pair of GPUs %s has peer access, so run a separate job on each GPU.",
                 gpui_best_merit(machine) ? "that was free for this job" : "seen here");
        return;
    }
    size_t a = (size_t)(best.from - machine->gpus);
    size_t b = (size_t)(best.to - machine->gpus);
    char *path = gpui_describe_path(machine, a, b);
    if (ledger->profile->devices.count > 2 || gpui_world_size(ledger->profile->process) > 2) {
        gpui_say(
            advice,
            "Keep the largest exchanges to GPUs such as %zu and %zu, which have peer access %s.", a,
            b, path);
    } else {
        gpui_say(
            advice,
            "Use GPUs %zu and %zu, which have peer access %s: `CUDA_VISIBLE_DEVICES=%.12s,%.12s`.",
            a, b, path, best.from->uuid, best.to->uuid);
    }
    gpui_say(advice, "Or run a separate job on each GPU.");
    free(path);
}

static void advise(const struct gpui_ledger *ledger, const struct detours *detours, char **advice) {
    if (detours->pair.unreachable) {
        advise_other_pair(ledger, &detours->pair, advice);
    } else if (detours->largest && detours->largest->way == GPUI_BY_MPI) {
        gpui_say(advice, "Exchange from device memory, with NCCL or a CUDA-aware MPI, and let each "
                         "rank see both GPUs.");
    } else {
        gpui_say(advice,
                 "Call cudaDeviceEnablePeerAccess on each of the two GPUs for the other, and "
                 "copy with cudaMemcpyPeerAsync. Make the stream that reads the data wait for an "
                 "event recorded after the copy, or the data will be wrong.");
    }
}

static void explain(const struct gpui_ledger *ledger, const struct detours *detours,
                    struct gpui_finding *finding) {
    finding->alone_ns = finding->ns_per_step;
    if (finding->ns_per_step > 0) {
        describe(ledger, detours, &finding->evidence);
        advise(ledger, detours, &finding->advice);
    }
}

void gpui_cause_no_peer_access(struct gpui_excess *excess, struct gpui_finding *finding) {
    const struct gpui_ledger *ledger = excess->ledger;
    struct detours detours = find_detours(ledger);
    struct detours before = find_detours(excess->baseline);
    double copies_ns = may_stage_unseen(ledger, &detours)
                           ? added_copies_ns(ledger, excess->baseline)
                           : gpui_per_step(ledger, detours.copies_ns);
    excess->staging_ns = gpui_claim(excess, GPUI_POOL_COPY,
                                    copies_ns - gpui_per_step(excess->baseline, before.copies_ns));
    finding->ns_per_step =
        excess->staging_ns +
        gpui_claim(excess, GPUI_POOL_EXCHANGE,
                   exchange_ns(ledger, &detours) - exchange_ns(excess->baseline, &before));
    explain(ledger, &detours, finding);
}

void gpui_cost_no_peer_access(const struct gpui_ledger *ledger, struct gpui_finding *finding) {
    struct detours detours = find_detours(ledger);
    finding->ns_per_step = gpui_per_step(ledger, detours.copies_ns) + exchange_ns(ledger, &detours);
    explain(ledger, &detours, finding);
}

void gpui_hazard_no_peer_access(const struct gpui_ledger *ledger,
                                const struct gpui_ledger *baseline, struct gpui_note *note) {
    struct detours detours = find_detours(ledger);
    // Where it could be priced and was no finding, it is too small to matter.
    bool unpriced = ledger->coarse || !gpui_has_period(ledger->steps) || baseline;

    bool hides_nccl = ledger->profile->has_nccl && ledger->coarse && detours.pair.unreachable;
    if ((detours.largest && unpriced) || hides_nccl || may_stage_unseen(ledger, &detours)) {
        describe(ledger, &detours, &note->evidence);
        advise(ledger, &detours, &note->advice);
    }
}
