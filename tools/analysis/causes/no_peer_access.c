// no-peer-access: data for another GPU of the same host went through the host's memory.
#include <math.h>

#include "tools/analysis/baseline/scaling.h"
#include "tools/analysis/causes/no_peer_access.h"
#include "tools/analysis/host/topology.h"
#include "tools/analysis/jobs/job.h"

// A few values that ranks sum on the host, such as a loss, are no transfer between GPUs.
#define MIN_MEAN_BYTES 4096

// Copies that grow by less than this with more GPUs may be the inputs and results that they were.
#define MIN_COPY_GROWTH 2.5

static struct gpui_gpu_ends pair_of(const struct gpui_machine *machine,
                                    const struct gpui_device *from, const struct gpui_device *to) {
    struct gpui_gpu_ends pair = {gpui_topology_of(machine, from), gpui_topology_of(machine, to),
                                 false};
    pair.unreachable =
        pair.from && pair.to &&
        pair.from->pairs[pair.to - machine->gpus].peer_access == GPUI_PEER_IMPOSSIBLE;
    return pair;
}

// Of the ranks that `peer` may mean, on this host and on another GPU: one that cannot be reached if
// there is one. Counts how many there are, and how many of those cannot.
static void find_rank_pair(const struct gpui_ledger *ledger, uint64_t peer,
                           struct gpui_gpu_ends *found, size_t counts[2]) {
    const struct gpui_job_process *own = ledger->profile->job_process;
    for (size_t i = 0; own && own->job && i < own->job->members.count; i++) {
        const struct gpui_job_process *other = own->job->members.items[i];
        struct gpui_gpu_ends pair = pair_of(ledger->rows->machine, own->gpu, other->gpu);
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
                      struct gpui_gpu_ends *pair) {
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
static struct gpui_gpu_ends own_pair(const struct gpui_ledger *ledger) {
    const struct gpui_profile *profile = ledger->profile;
    const struct gpui_names *names = &profile->process->names;
    struct gpui_gpu_ends pair = {0};
    for (size_t i = 1; !pair.unreachable && i < profile->devices.count; i++) {
        pair = pair_of(ledger->rows->machine, gpui_device_of(names, profile->devices.items[0]),
                       gpui_device_of(names, profile->devices.items[i]));
    }
    return pair;
}

static struct gpui_detours find_detours(const struct gpui_ledger *ledger) {
    struct gpui_detours detours = {0};
    const struct gpui_staging *staging = &ledger->profile->transfers.staging;
    size_t counts[2] = {0};
    find_rank_pair(ledger, GPUI_ANY_RANK, &detours.pair, counts);
    bool all_unreachable = counts[1] && counts[1] + 1 == gpui_world_size(ledger->profile->process);
    if (!counts[0] && gpui_count_busy_gpus(ledger->profile) > 1) {
        detours.pair = own_pair(ledger);
    }
    for (size_t i = 0; i < staging->passages.count; i++) {
        const struct gpui_passage *passage = &staging->passages.items[i];
        struct gpui_gpu_ends pair = {0};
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
    // Where no rank can reach another, whatever they exchange goes through the host too.
    bool is_gpu_data =
        detours.largest ? detours.largest->way == GPUI_BY_MPI : ledger->sums.nccl_ns > 0;
    if (all_unreachable && is_gpu_data) {
        detours.exchange_ns = gpui_per_step(ledger, ledger->sums.bucket_ns[GPUI_BUCKET_EXCHANGE]);
    }
    // Data may be passed on by means that are not traced. Then copies both ways are the only sign.
    detours.may_stage_unseen =
        detours.pair.unreachable && !detours.largest &&
        gpui_copies_both_ways(&ledger->profile->transfers.routes, ledger->steps->count);
    const struct gpui_link_sums *link = &ledger->sums.link;
    detours.host_copies = (struct gpui_flow){
        gpui_per_step(ledger, link->bytes[GPUI_UPLOAD] + link->bytes[GPUI_DOWNLOAD]),
        gpui_per_step(ledger, link->time_ns[GPUI_UPLOAD] + link->time_ns[GPUI_DOWNLOAD])};
    return detours;
}

// The time of such copies, if they came with the added GPUs.
static double added_copies_ns(const struct gpui_ledger *ledger, const struct gpui_ledger *baseline,
                              struct gpui_flow now, struct gpui_flow before) {
    double own_gpus =
        (double)gpui_count_busy_gpus(ledger->profile) / gpui_count_busy_gpus(baseline->profile);
    double usual_bytes = own_gpus * before.bytes;
    bool added = gpui_job_gpus(ledger->profile) > gpui_job_gpus(baseline->profile) &&
                 now.bytes > MIN_COPY_GROWTH * usual_bytes;
    return added ? now.time_ns * (1 - usual_bytes / now.bytes) : 0;
}

static void claim(struct gpui_excess *excess, struct gpui_finding *finding) {
    const struct gpui_ledger *ledger = excess->ledger;
    struct gpui_detours detours = find_detours(ledger);
    struct gpui_detours before = find_detours(excess->baseline);
    double copies_ns =
        detours.may_stage_unseen
            ? added_copies_ns(ledger, excess->baseline, detours.host_copies, before.host_copies)
            : gpui_per_step(ledger, detours.copies_ns);
    excess->staging_ns = gpui_claim(excess, GPUI_POOL_COPY,
                                    copies_ns - gpui_per_step(excess->baseline, before.copies_ns));
    finding->ns_per_step =
        excess->staging_ns +
        gpui_claim(excess, GPUI_POOL_EXCHANGE, detours.exchange_ns - before.exchange_ns);
    finding->alone_ns = finding->ns_per_step;
    *GPUI_NEW_FACTS(finding, struct gpui_detours) = detours;
}

static void cost(const struct gpui_ledger *ledger, struct gpui_finding *finding) {
    struct gpui_detours detours = find_detours(ledger);
    finding->ns_per_step = gpui_per_step(ledger, detours.copies_ns) + detours.exchange_ns;
    *GPUI_NEW_FACTS(finding, struct gpui_detours) = detours;
}

static bool notice(const struct gpui_ledger *ledger, const struct gpui_ledger *baseline,
                   struct gpui_finding *note) {
    struct gpui_detours detours = find_detours(ledger);
    // Where it could be measured and was no finding, it is too small to matter.
    bool unmeasured = ledger->coarse || !gpui_has_period(ledger->steps) || baseline;
    bool hides_nccl = ledger->profile->has_nccl && ledger->coarse && detours.pair.unreachable;
    *GPUI_NEW_FACTS(note, struct gpui_detours) = detours;
    return (detours.largest && unmeasured) || hides_nccl || detours.may_stage_unseen;
}

const struct gpui_cause gpui_cause_no_peer_access = {.name = "no-peer-access",
                                                     .origin = GPUI_FROM_PLACEMENT,
                                                     .symptom = GPUI_LONG_COPY,
                                                     .claim = claim,
                                                     .cost = cost,
                                                     .notice = notice};
