#include "tools/analysis/report/history_suspects.h"

#include <math.h>

#include "tools/analysis/host/process_table.h"
#include "tools/analysis/report/recollection.h"

// Of a core or of a GPU, beyond what it used in the usual epochs.
#define MIN_NEW_USE 0.1

// What a process tells of itself is kept apart from what a sampler saw of it, or it would count
// twice.
struct source {
    uint64_t pid_namespace;
    uint64_t is_own_trace;
    uint64_t pid;
};

struct candidate {
    struct gpui_suspect suspect;
    double slow_ns;
    double usual_ns;
};

struct search {
    const struct gpui_past_query *query;
    GPUI_ARRAY(struct candidate) candidates;
    struct gpui_intern index;
    struct gpui_interval slow;
    uint64_t cores;
};

static struct gpui_interval interval_of(const struct gpui_history *history, size_t first,
                                        size_t end) {
    return (struct gpui_interval){history->start_ns + first * history->epoch_ns,
                                  history->start_ns + end * history->epoch_ns};
}

// Another trace has other epochs.
static void add_use(struct search *search, struct source source, struct gpui_suspect suspect,
                    struct gpui_interval epoch, double used_ns) {
    const struct gpui_past_query *query = search->query;
    struct candidate *candidate =
        GPUI_KEYED(search->candidates, search->index, &source, sizeof source);
    candidate->suspect =
        !candidate->suspect.pid || suspect.command[0] ? suspect : candidate->suspect;
    double rate = gpui_ratio(used_ns, gpui_length_ns(epoch));
    candidate->slow_ns += rate * (double)gpui_common_ns(epoch, search->slow);
    for (size_t at = 0; at < GPUI_EPOCHS; at++) {
        candidate->usual_ns +=
            query->is_usual[at]
                ? rate * (double)gpui_common_ns(epoch, interval_of(query->history, at, at + 1))
                : 0;
    }
}

static double use_by_neighbour(const struct search *search, const struct gpui_names *names,
                               const struct gpui_epoch_neighbour *neighbour) {
    const struct gpui_past_query *query = search->query;
    if (query->resource == GPUI_GPU) {
        return gpui_device_for(query->profile, gpui_text(names, neighbour->gpu), 0)
                   ? (double)neighbour->gpu_use_ns
                   : 0;
    }
    if (query->resource == GPUI_DISK) {
        return (double)neighbour->storage_bytes * GPUI_NS_PER_STORAGE_BYTE;
    }
    return neighbour->cores & search->cores ? (double)neighbour->on_core_ns : 0;
}

static bool shares_gpu(const struct gpui_profile *profile, struct gpui_process *other) {
    uint64_t devices = gpui_recollect(other)->devices;
    bool shared = false;
    for (uint64_t id = 1; id < 64; id++) {
        const struct gpui_device *device = gpui_device_of(&other->names, id);
        shared |= (devices >> id & 1) && device && gpui_device_for(profile, device->uuid, 0);
    }
    return shared;
}

static bool is_part_of(struct gpui_process *job, uint64_t pid, uint64_t parent_pid) {
    const struct gpui_recollection *recollection = gpui_recollect(job);
    return pid == job->header.pid || pid == job->header.parent_pid ||
           parent_pid == job->header.pid || gpui_is_recalled_descendant(recollection, pid) ||
           gpui_is_recalled_descendant(recollection, parent_pid);
}

static double use_by_traced(const struct search *search, const struct gpui_epoch *epoch) {
    if (search->query->resource == GPUI_GPU) { // with no GPU times, its waiting stands for its work
        const uint64_t *sums = epoch->sums;
        return (double)(sums[GPUI_SUM_KERNEL_NS] ? sums[GPUI_SUM_KERNEL_NS]
                                                 : sums[GPUI_SUM_SYNC_NS]);
    }
    bool on_its_cores = search->query->resource == GPUI_CORES && (epoch->cores & search->cores);
    return on_its_cores ? (double)epoch->sums[GPUI_SUM_ON_CORE_NS] : 0;
}

static void read_trace(struct search *search, struct gpui_process *trace) {
    const struct gpui_past_query *query = search->query;
    struct gpui_process *job = query->profile->process;
    const struct gpui_header *header = &trace->header;
    const struct gpui_history *history = &gpui_recollect(trace)->history;
    // In another namespace, the job itself could not be told from its neighbours.
    bool knows_job = header->pid_namespace == job->header.pid_namespace;
    bool may_rival = !(knows_job && is_part_of(job, header->pid, header->parent_pid)) &&
                     (query->resource != GPUI_GPU || shares_gpu(query->profile, trace));
    for (size_t at = 0; at < GPUI_EPOCHS; at++) {
        const struct gpui_epoch *epoch = &history->epochs[at];
        struct gpui_interval interval = interval_of(history, at, at + 1);
        if (may_rival) {
            add_use(search, (struct source){header->pid_namespace, true, header->pid},
                    (struct gpui_suspect){header->pid, gpui_shown_command(trace), header->user},
                    interval, use_by_traced(search, epoch));
        }
        for (size_t i = 0; knows_job && i < GPUI_EPOCH_NEIGHBOURS; i++) {
            const struct gpui_epoch_neighbour *neighbour = &epoch->neighbours[i];
            if (neighbour->pid && !is_part_of(job, neighbour->pid, neighbour->parent_pid)) {
                add_use(search, (struct source){header->pid_namespace, false, neighbour->pid},
                        (struct gpui_suspect){neighbour->pid,
                                              gpui_text(&trace->names, neighbour->command),
                                              gpui_text(&trace->names, neighbour->user)},
                        interval, use_by_neighbour(search, &trace->names, neighbour));
            }
        }
    }
}

struct gpui_suspect gpui_find_past_suspect(const struct gpui_past_query *query,
                                           const gpui_processes *run) {
    const struct gpui_slow_stretch *stretch = query->stretch;
    struct search search = {.query = query,
                            .slow = interval_of(query->history, stretch->first, stretch->end)};
    double usual_ns = 0;
    for (size_t at = 0; at < GPUI_EPOCHS; at++) {
        search.cores |=
            at >= stretch->first && at < stretch->end ? query->history->epochs[at].cores : 0;
        usual_ns += query->is_usual[at] ? (double)query->history->epoch_ns : 0;
    }
    for (size_t i = 0; query->resource != GPUI_RESOURCES && i < run->count; i++) {
        struct gpui_process *trace = run->items[i];
        if (gpui_same_host(trace, query->profile->process) &&
            trace->header.anchor_ns < search.slow.end_ns && trace->end_ns > search.slow.start_ns) {
            read_trace(&search, trace);
        }
    }
    struct gpui_suspect best = {0};
    double most = MIN_NEW_USE;
    for (size_t i = 0; i < search.candidates.count; i++) {
        const struct candidate *candidate = &search.candidates.items[i];
        double new_use = gpui_ratio(candidate->slow_ns, gpui_length_ns(search.slow)) -
                         gpui_ratio(candidate->usual_ns, usual_ns);
        best = new_use > most ? candidate->suspect : best;
        most = fmax(most, new_use);
    }
    free(search.candidates.items);
    gpui_intern_free(&search.index);
    return best;
}
