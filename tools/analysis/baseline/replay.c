// The baseline that a run gives by itself: its ledger, less what it was seen to wait for.
#include <math.h>
#include <string.h>

#include "common/system/cores.h"
#include "tools/analysis/baseline/baseline.h"
#include "tools/analysis/ledger/collection.h"

// A job's own speed differs by this much from one undisturbed second to another.
#define OWN_VARIATION 0.04

// Host work that is broken up by waits finds the caches cold. A job that lost all its time to waits
// would do the rest this much sooner without them.
#define COLD_SHARE 0.2

// From this loss on, the range allows for all of the host's variation.
#define PLAIN_LOSS_SHARE 0.1

// Of what was measured directly, and of what rests on a fair share.
#define MEASURED_ERROR 0.03
#define ASSUMED_ERROR 0.12

// With no GPU times, the job's own part of a wait is known only to this share of it.
#define OWN_WAIT_ERROR 0.25

// From outside, a few dozen samples tell how a GPU was split.
#define SAMPLED_SPLIT_ERROR 0.2

// Where every core is taken, a thread that has one shares its caches and its other hardware thread.
// The same work then takes this many times as long: as a rule and at most beside programs that use
// memory, and at most beside those that only compute.
#define CROWDED_SLOWDOWN 1.5
#define MOST_CROWDED_SLOWDOWN 2.3
#define MOST_SIBLING_SLOWDOWN 1.4

// A thread that may run anywhere, and waits for this much of its time, has found every core taken.
#define CROWDED_WAIT_SHARE 0.2

// Others who stream on this many cores can take the memory's bandwidth, which one run does not
// show.
#define SATURATING_LOAD 4.0

// The job waits for its loaders if it sleeps for them this much of the time.
#define MIN_LOADER_SHARE 0.05

// One run does not show the work that a job would do with the memory that it was refused. That may
// be quicker by this share: tiles took nine times as long as the whole picture on an H200.
#define MOST_FALLBACK_SHARE 0.9

// A share of the time to this power counts only where it is nearly all.
#define NEARLY_ALL_POWER 8

// Errors add up, and must leave some of the time over.
#define MAX_WIDENING 20

struct savings {
    double chain_ns; // what the ledger's replay covers, as the buckets have it
    double turns_ns; // of that, waits for the GPU and for its memory
    double other_ns;
    double stretch_ns;
    double more_ns; // how much more, and how much less, it may be in all
    double less_ns;
};

static double take(struct gpui_sums *sums, enum gpui_bucket bucket, double most_ns) {
    double taken_ns = fmax(0, fmin(most_ns, sums->bucket_ns[bucket]));
    sums->bucket_ns[bucket] -= taken_ns;
    return taken_ns;
}

static void remove_turns(const struct gpui_ledger *ledger, struct gpui_sums *sums,
                         struct savings *savings, double felt) {
    const struct gpui_gpu_sums *gpu = &ledger->sums.gpu;
    const struct gpui_gpu_loss *loss = &gpu->loss;
    const char *side_by_side = ledger->rows->gpu.side_by_side;
    // Side by side, kernels vary by themselves, and a neighbour in another instance, or one that is
    // only known to have a context, need have no part in that.
    if (side_by_side) {
        savings->more_ns += (loss->bound_ns + loss->waited_ns) / 2;
        if (strcmp(side_by_side, "MPS") != 0 || gpu->to_untraced.bound_ns > 0) {
            return;
        }
    }
    double hidden_ns = take(sums, GPUI_BUCKET_KERNEL, gpui_costly_hidden_ns(gpu));
    double stretched_ns = take(sums, GPUI_BUCKET_KERNEL, felt * loss->stretched_ns);
    *(side_by_side ? &savings->other_ns : &savings->chain_ns) +=
        stretched_ns + take(sums, GPUI_BUCKET_QUEUED, felt * loss->queued_ns) +
        take(sums, GPUI_BUCKET_GPU_WAIT, felt * gpu->wait_lost_ns);
    savings->other_ns += hidden_ns;
    savings->stretch_ns += stretched_ns;
    double doubt_ns =
        felt * ASSUMED_ERROR * gpu->shared_out_ns +
        (gpu->wait_lost_ns > 0 ? OWN_WAIT_ERROR * (loss->waited_ns - gpu->wait_lost_ns) : 0);
    savings->more_ns += doubt_ns;
    if (gpui_sees_from_outside(ledger)) {
        doubt_ns = SAMPLED_SPLIT_ERROR * gpu->wait_lost_ns + gpu->inferred_ns;
        savings->more_ns += fmin(gpu->shared_ns - gpu->wait_lost_ns, gpu->wait_lost_ns) +
                            SAMPLED_SPLIT_ERROR * gpu->wait_lost_ns;
    }
    // A rival need not fill its turn.
    savings->less_ns +=
        doubt_ns + (side_by_side ? stretched_ns : 0) + MEASURED_ERROR * felt * gpu->wait_lost_ns;
    sums->gpu.loss = (struct gpui_gpu_loss){0};
    sums->gpu.to_untraced = (struct gpui_gpu_loss){0};
    sums->gpu.wait_lost_ns = 0;
}

static void remove_copying(const struct gpui_ledger *ledger, struct gpui_sums *sums,
                           struct savings *savings, double felt) {
    const struct gpui_link_sums *link = &ledger->sums.link;
    bool untraced = gpui_met_untraced_copies(link);
    double stretched_ns = link->stretched.traced_ns + (untraced ? link->stretched.untraced_ns : 0);
    double queued_ns = link->queued.traced_ns + (untraced ? link->queued.untraced_ns : 0);
    double copying_ns = link->time_ns[GPUI_UPLOAD] + link->time_ns[GPUI_DOWNLOAD];
    double slower_ns = gpui_lost_to_untraced_copier_ns(&link->waits);
    double taken_ns = take(sums, GPUI_BUCKET_COPY, felt * stretched_ns) +
                      take(sums, GPUI_BUCKET_QUEUED, felt * queued_ns) +
                      take(sums, GPUI_BUCKET_GPU_WAIT, felt * (link->waits.lost_ns + slower_ns));
    savings->chain_ns += taken_ns;
    savings->less_ns += ASSUMED_ERROR * taken_ns;
    // Beside a copier that is never seen, even its fastest copy may have had half of the link.
    savings->more_ns += ASSUMED_ERROR * taken_ns + (taken_ns > 0 ? link->beyond_share_ns / 8 : 0) +
                        (untraced ? fmax(0, copying_ns / 2 - stretched_ns) : 0) +
                        fmax(0, link->waits.untraced_ns / 2 - slower_ns);
    for (int way = GPUI_UPLOAD; way <= GPUI_DOWNLOAD; way++) {
        sums->link.time_ns[way] *= 1 - gpui_ratio(stretched_ns, copying_ns);
    }
    sums->link.waits.all_ns -= link->waits.lost_ns + slower_ns;
    sums->link.waits.untraced_ns -= slower_ns;
    sums->link.waits.overlapped_ns = 0;
    sums->link.waits.lost_ns = 0;
    sums->link.overlapped_ns = 0;
    sums->link.queued = (struct gpui_link_loss){0};
}

static double host_work_ns(const struct gpui_sums *sums) {
    return sums->bucket_ns[GPUI_BUCKET_ON_CORE] + sums->bucket_ns[GPUI_BUCKET_IN_CALL];
}

// From 0 to 1.
static double crowding(const struct gpui_ledger *ledger, double runnable_ns, double on_core_ns,
                       const char *affinity) {
    cpu_set_t allowed = gpui_parse_cores(affinity ? affinity : "");
    return (uint64_t)CPU_COUNT(&allowed) < gpui_max(2, ledger->rows->host.cores)
               ? 0
               : fmin(1, gpui_ratio(runnable_ns, runnable_ns + on_core_ns) / CROWDED_WAIT_SHARE);
}

static void remove_core_waits(const struct gpui_ledger *ledger, struct gpui_sums *sums,
                              struct savings *savings, double felt) {
    const struct gpui_sums *now = &ledger->sums;
    savings->chain_ns +=
        take(sums, GPUI_BUCKET_RUNNABLE, felt * now->bucket_ns[GPUI_BUCKET_RUNNABLE]) +
        take(sums, GPUI_BUCKET_THROTTLED, felt * now->bucket_ns[GPUI_BUCKET_THROTTLED]);
    sums->cores.runnable_ns = 0;
    sums->cores.throttled_ns = 0;
}

// The cores that others keep busy, less those that hardly reach memory: of programs that fit in a
// cache, and the one on which a GPU's client launches or spins.
static double streaming_load(const struct gpui_ledger *ledger) {
    double harmless_ns = 0;
    for (size_t i = 0; i < ledger->uses.list.count; i++) {
        const struct gpui_process_use *entry = &ledger->uses.list.items[i];
        double on_core_ns = entry->use.activity.on_core_ns;
        double bytes = gpui_resident_bytes(&entry->use.activity);
        if (bytes > 0 && bytes < GPUI_MIN_STREAMING_BYTES) {
            harmless_ns += on_core_ns;
        } else if (entry->process != ledger->process_table->job &&
                   (entry->process->traced || entry->process->gpu_use_ns > 0)) {
            harmless_ns += fmin(on_core_ns, ledger->sums.time_ns);
        }
    }
    return fmax(0, gpui_others_load(ledger) - gpui_ratio(harmless_ns, ledger->sums.time_ns));
}

// The loaders' time in this state, of which the job need not feel all.
static double remove_from_loaders(struct gpui_sums *sums, enum gpui_bucket state, double share) {
    double removed_ns = share * sums->loaders.state_ns[state];
    sums->loaders.state_ns[state] -= removed_ns;
    return take(sums, GPUI_BUCKET_LOADER, fmin(removed_ns, sums->loaders.costly_ns[state]));
}

// A job that waits for its loaders gains no more than they do.
static double room_before_loaders_ns(const struct gpui_ledger *ledger) {
    const struct gpui_sums *sums = &ledger->sums;
    if (sums->bucket_ns[GPUI_BUCKET_LOADER] < MIN_LOADER_SHARE * gpui_busy_ns(ledger)) {
        return INFINITY;
    }
    return fmax(0,
                gpui_busy_ns(ledger) - sums->loaders.state_ns[GPUI_BUCKET_ON_CORE] -
                    (1 - sums->storage.others_share) * sums->loaders.state_ns[GPUI_BUCKET_STORAGE]);
}

// The chain has gained `chain_ns`, which the job's loaders must gain too before they hold it up
// less.
static void remove_slow_host(const struct gpui_ledger *ledger, struct gpui_sums *sums,
                             struct savings *savings, double chain_ns) {
    const struct gpui_sums *now = &ledger->sums;
    const double *loaders_ns = now->loaders.state_ns;
    double sooner_ns = remove_from_loaders(sums, GPUI_BUCKET_RUNNABLE, 1) +
                       remove_from_loaders(sums, GPUI_BUCKET_THROTTLED, 1);
    double unused_ns = fmax(0, sooner_ns - (room_before_loaders_ns(ledger) - chain_ns));
    sums->bucket_ns[GPUI_BUCKET_LOADER] += unused_ns;
    savings->other_ns += sooner_ns - unused_ns;
    sums->loaders.all_runnable_ns = 0;
    sums->loaders.all_throttled_ns = 0;
    // What the chain gained beyond its buckets was booked as work, and is gone already.
    double own_ns = fmax(0, host_work_ns(sums) - (chain_ns - savings->chain_ns));
    double awaited_ns = fmin(sums->bucket_ns[GPUI_BUCKET_LOADER], loaders_ns[GPUI_BUCKET_ON_CORE]);
    double crowded_ns =
        own_ns * crowding(ledger, now->cores.runnable_ns, now->cores.on_core_ns,
                          ledger->rows->affinity) +
        awaited_ns * crowding(ledger, loaders_ns[GPUI_BUCKET_RUNNABLE],
                              loaders_ns[GPUI_BUCKET_ON_CORE], ledger->rows->loader.affinity);
    double load = streaming_load(ledger);
    double streaming = gpui_ratio(load, gpui_others_load(ledger));
    double likely_ns = streaming * crowded_ns * (1 - 1 / CROWDED_SLOWDOWN);
    savings->other_ns += likely_ns;
    savings->less_ns += likely_ns;
    // It may have waited as much where it was not sampled.
    savings->more_ns +=
        sums->bucket_ns[GPUI_BUCKET_UNSAMPLED] *
        gpui_ratio(now->cores.runnable_ns, now->cores.runnable_ns + now->cores.on_core_ns);
    double most = streaming * MOST_CROWDED_SLOWDOWN + (1 - streaming) * MOST_SIBLING_SLOWDOWN;
    double risk = fmax(0, fmin(1, (load - 1) / (SATURATING_LOAD - 1)));
    savings->more_ns += fmax(crowded_ns * (1 - 1 / most),
                             risk * (own_ns + awaited_ns) * (1 - 1 / MOST_CROWDED_SLOWDOWN)) -
                        likely_ns;
}

// Returns what it took out.
static double remove_driver_waits(const struct gpui_ledger *ledger, struct gpui_sums *sums,
                                  struct savings *savings) {
    const struct gpui_driver_sums *driver = &ledger->sums.driver;
    double lost_ns = driver->overlapped_ns + gpui_lost_to_suspects_ns(driver, ledger->sums.time_ns);
    // Only where the GPU had nothing meanwhile.
    double felt = fmin(1, gpui_ratio(ledger->sums.bucket_ns[GPUI_BUCKET_IN_CALL], driver->time_ns));
    double taken_ns = take(sums, GPUI_BUCKET_IN_CALL, felt * lost_ns);
    savings->other_ns += taken_ns;
    sums->driver.time_ns -= lost_ns;
    sums->driver.overlapped_ns = 0;
    if (driver->overlapped_ns + driver->suspected_ns > 0) { // even the fastest call may have waited
        savings->more_ns +=
            felt * fmin(sums->driver.time_ns * fmax(0.5, gpui_ratio(lost_ns, driver->time_ns)),
                        driver->overlapped_ns + driver->suspected_ns);
        // Where the driver is hardly ever free, launches and the host's other calls wait too.
        savings->more_ns += pow(gpui_ratio(taken_ns, gpui_busy_ns(ledger)), NEARLY_ALL_POWER) *
                            fmax(0, sums->bucket_ns[GPUI_BUCKET_IN_CALL] - sums->driver.time_ns);
        savings->less_ns += fmin(taken_ns, felt * sums->driver.time_ns / 2);
    }
    return taken_ns;
}

static void remove_memory_shortage(const struct gpui_ledger *ledger, struct gpui_sums *sums,
                                   struct savings *savings) {
    static const enum gpui_bucket pauses[] = {GPUI_BUCKET_IDLE, GPUI_BUCKET_ASLEEP,
                                              GPUI_BUCKET_LOADER, GPUI_BUCKET_UNSAMPLED,
                                              GPUI_BUCKET_ON_CORE};
    struct gpui_gpu_memory_sums *memory = &sums->gpu_memory;
    for (size_t i = 0; i < GPUI_COUNT_OF(pauses); i++) {
        double taken_ns = take(sums, pauses[i], memory->pause_ns);
        memory->pause_ns -= taken_ns;
        savings->other_ns += taken_ns;
    }
    double uploads_ns =
        take(sums, ledger->coarse ? GPUI_BUCKET_GPU_WAIT : GPUI_BUCKET_COPY, memory->upload_ns) +
        take(sums, GPUI_BUCKET_IN_CALL, memory->staging_ns);
    double evicted_ns = take(sums, GPUI_BUCKET_KERNEL, memory->evicted_ns);
    savings->other_ns += uploads_ns + evicted_ns;
    savings->stretch_ns += evicted_ns;
    savings->less_ns += uploads_ns + ASSUMED_ERROR * evicted_ns; // it might upload those anyway
    savings->more_ns += memory->doubtful_ns + ASSUMED_ERROR * evicted_ns +
                        MOST_FALLBACK_SHARE * memory->fallback_ns;
    sums->exposure.migrated[GPUI_GPU_FAULTS].time_ns -= memory->evicted_ns;
    if (gpui_sees_from_outside(ledger)) { // its calls run on outside the kernel; some may be usual
        savings->more_ns += memory->retry_ns / 2;
        savings->less_ns += memory->retry_ns / 2;
    }
    memory->retry_ns = memory->pause_ns = memory->upload_ns = memory->staging_ns = 0;
    memory->evicted_ns = 0;
}

static void remove_storage_waits(const struct gpui_ledger *ledger, struct gpui_sums *sums,
                                 struct savings *savings) {
    const struct gpui_sums *now = &ledger->sums;
    // The kernel counts as a memory stall the wait for a page that it had evicted lately.
    double evicted = fmin(1, gpui_ratio(now->conditions.memory_stall_ns, now->storage.blocked_ns));
    double share = evicted + (1 - evicted) * now->storage.others_share;
    double visible_ns =
        now->bucket_ns[GPUI_BUCKET_STORAGE] + now->loaders.costly_ns[GPUI_BUCKET_STORAGE];
    double taken_ns =
        take(sums, GPUI_BUCKET_STORAGE, share * now->blocked_ns[GPUI_BUCKET_STORAGE]) +
        remove_from_loaders(sums, GPUI_BUCKET_STORAGE, share);
    savings->other_ns += taken_ns;
    savings->less_ns += 2 * ASSUMED_ERROR * taken_ns;
    // One run does not tell what a disk, or the other end of a connection, does when it is free.
    savings->more_ns +=
        (visible_ns - taken_ns) * (taken_ns > 0 ? 0.5 : 0.9) +
        0.9 * (now->bucket_ns[GPUI_BUCKET_NETWORK] + now->loaders.costly_ns[GPUI_BUCKET_NETWORK]);
    sums->blocked_ns[GPUI_BUCKET_STORAGE] *= 1 - share;
    sums->storage.blocked_ns *= 1 - share;
    sums->conditions.memory_stall_ns = 0;
}

static void remove_collections(const struct gpui_ledger *ledger, struct gpui_sums *sums,
                               struct savings *savings) {
    const struct gpui_collection_sums *seen = &ledger->sums.collection;
    struct gpui_collecting taken = {.own_ns = take(sums, GPUI_BUCKET_ON_CORE, seen->heavy.own_ns)};
    for (enum gpui_bucket bucket = GPUI_BUCKET_LOADER; bucket <= GPUI_BUCKET_ASLEEP; bucket++) {
        taken.others_ns += bucket == GPUI_BUCKET_IDLE
                               ? 0
                               : take(sums, bucket, seen->heavy.others_ns - taken.others_ns);
    }
    double taken_ns = gpui_collecting_ns(taken);
    double share = gpui_ratio(taken_ns, gpui_collecting_ns(seen->all));
    double error_ns = share * sqrt(seen->variance);
    savings->other_ns += taken_ns;
    savings->more_ns += error_ns;
    savings->less_ns += error_ns + share * fmin(OWN_WAIT_ERROR * seen->perhaps_hidden_ns,
                                                gpui_busy_ns(ledger) - taken_ns);
    sums->collection.all.own_ns -= taken.own_ns;
    sums->collection.all.others_ns -= taken.others_ns;
    sums->loaders.state_ns[GPUI_BUCKET_ON_CORE] -=
        fmin(taken.others_ns, sums->loaders.state_ns[GPUI_BUCKET_ON_CORE]);
}

// Returns what it took out.
static double remove_lock_waits(const struct gpui_ledger *ledger, struct gpui_sums *sums,
                                struct savings *savings, double chain_ns) {
    const struct gpui_sums *now = &ledger->sums;
    double lock_ns = now->bucket_ns[GPUI_BUCKET_LOCK];
    // A holder is busy too, and looks like a loader wherever the job sleeps a little for another.
    bool is_fed =
        now->bucket_ns[GPUI_BUCKET_LOADER] > lock_ns / 2 && 2 * now->locks.via_loader_ns < lock_ns;
    double taken_ns =
        take(sums, GPUI_BUCKET_LOCK, is_fed ? room_before_loaders_ns(ledger) - chain_ns : INFINITY);
    // Where a wait outlasts the GPU's work, the host's next work may have fitted behind that.
    double unhidden_ns = fmin(fmin(now->locks.hidden_ns, taken_ns), host_work_ns(sums)) / 2;
    double doubt_ns =
        MEASURED_ERROR * fmin(taken_ns, gpui_busy_ns(ledger) - taken_ns) +
        ASSUMED_ERROR * fmin(taken_ns, now->locks.via_loader_ns + now->locks.spinning_ns) +
        unhidden_ns;
    savings->other_ns += taken_ns + unhidden_ns;
    savings->more_ns += doubt_ns;
    // With no GPU times, its kernels may have run during any of the wait, and a sync be no later.
    savings->less_ns += doubt_ns + (ledger->coarse ? ASSUMED_ERROR * taken_ns : 0);
    return taken_ns;
}

static void remove_side_threads(const struct gpui_ledger *ledger, struct gpui_sums *sums,
                                struct savings *savings) {
    double link_ns = take(sums, ledger->coarse ? GPUI_BUCKET_GPU_WAIT : GPUI_BUCKET_COPY,
                          sums->side_threads.link_ns);
    double taken_ns = link_ns + take(sums, GPUI_BUCKET_IN_CALL, sums->side_threads.driver_ns);
    double error_ns = MEASURED_ERROR * taken_ns + (ledger->coarse ? MEASURED_ERROR * link_ns : 0);
    savings->other_ns += taken_ns;
    savings->more_ns += error_ns;
    savings->less_ns += error_ns;
    sums->side_threads = (struct gpui_side_thread_sums){0};
}

// A card under heavy work reaches its power cap by design, so only other reasons are taken out.
static void remove_slow_clock(const struct gpui_ledger *ledger, struct gpui_sums *sums,
                              struct savings *savings) {
    struct gpui_gpu_view gpu = gpui_slowest_gpu(ledger);
    if (!gpu.state) {
        return;
    }
    double fall = gpui_from_outside(gpu.sums->slowed_ns) / gpu.sums->kernel_ns;
    double kernels_ns = take(sums, GPUI_BUCKET_KERNEL, fall * sums->bucket_ns[GPUI_BUCKET_KERNEL]);
    double taken_ns =
        kernels_ns + take(sums, GPUI_BUCKET_GPU_WAIT, fall * sums->bucket_ns[GPUI_BUCKET_GPU_WAIT]);
    savings->other_ns += taken_ns;
    savings->stretch_ns += kernels_ns;
    savings->less_ns += taken_ns / 2; // kernels that wait for memory do not follow the clock
    for (size_t i = 0; i < ledger->rows->host.gpu_count; i++) {
        struct gpui_gpu_clock_sums *clock = &sums->conditions.gpus[i];
        clock->kernel_mhz_ns += gpui_from_outside(clock->slowed_ns) *
                                (double)ledger->rows->host.gpus[i].latest.highest_clock_mhz;
    }
}

static struct savings remove_chain_losses(const struct gpui_ledger *ledger, struct gpui_sums *sums,
                                          double felt) {
    struct savings savings = {0};
    *sums = ledger->sums;
    remove_turns(ledger, sums, &savings, felt);
    savings.chain_ns += take(sums, GPUI_BUCKET_IN_CALL, felt * sums->gpu_memory.retry_ns);
    savings.turns_ns = savings.chain_ns;
    remove_copying(ledger, sums, &savings, felt);
    remove_core_waits(ledger, sums, &savings, felt);
    return savings;
}

// What no quicker host can shorten.
static double fixed_ns(const struct gpui_sums *sums) {
    return sums->bucket_ns[GPUI_BUCKET_KERNEL] + sums->bucket_ns[GPUI_BUCKET_COPY] +
           sums->bucket_ns[GPUI_BUCKET_EXCHANGE];
}

// Of the time that is left, what the host's speed decides: not the GPU's work, and no sleep.
static double host_bound_ns(const struct gpui_sums *sums, double left_ns) {
    double other_ns = 0;
    for (enum gpui_bucket bucket = 0; bucket < GPUI_BUCKETS; bucket++) {
        bool follows_host = bucket == GPUI_BUCKET_QUEUED || bucket == GPUI_BUCKET_IN_CALL ||
                            bucket == GPUI_BUCKET_ON_CORE || bucket == GPUI_BUCKET_LOADER ||
                            bucket == GPUI_BUCKET_UNSAMPLED;
        other_ns += follows_host ? 0 : sums->bucket_ns[bucket];
    }
    return fmax(0, left_ns - other_ns);
}

struct gpui_baseline gpui_replay_baseline(const struct gpui_ledger *ledger) {
    struct gpui_baseline baseline = {.source = GPUI_REPLAY, .ledger = *ledger, .same_work = true};
    struct gpui_sums *sums = &baseline.ledger.sums;
    double chain_ns = fmax(0, ledger->sums.saved_ns - ledger->unconfirmed_ns);
    chain_ns = fmin(chain_ns, room_before_loaders_ns(ledger));
    // The buckets give up no more than the chain gains, or other losses would be scaled down too.
    double in_buckets_ns = remove_chain_losses(ledger, sums, 1).chain_ns;
    struct savings savings =
        remove_chain_losses(ledger, sums, fmin(1, gpui_ratio(chain_ns, in_buckets_ns)));
    remove_collections(ledger, sums, &savings);
    remove_side_threads(ledger, sums, &savings);
    double waited_ns =
        fmin(chain_ns, savings.turns_ns) + remove_driver_waits(ledger, sums, &savings);
    waited_ns += remove_lock_waits(ledger, sums, &savings, chain_ns);
    remove_memory_shortage(ledger, sums, &savings);
    remove_storage_waits(ledger, sums, &savings);
    remove_slow_host(ledger, sums, &savings, chain_ns);
    remove_slow_clock(ledger, sums, &savings);
    savings.other_ns += take(sums, GPUI_BUCKET_PEER_WAIT, INFINITY);
    double busy_ns = gpui_busy_ns(ledger);
    double left_ns = fmax(busy_ns - chain_ns - savings.other_ns,
                          fmax(fixed_ns(sums), busy_ns / (MAX_WIDENING * MAX_WIDENING)));
    double host_ns = host_bound_ns(sums, left_ns);
    double cold_ns = COLD_SHARE * gpui_ratio(waited_ns, busy_ns) * host_ns;
    left_ns -= cold_ns;
    sums->time_ns = left_ns + ledger->idle_ns;
    double plain = fmin(1, (1 - gpui_ratio(left_ns, busy_ns)) / PLAIN_LOSS_SHARE);
    double error_ns = MEASURED_ERROR * fmin(chain_ns, left_ns) + OWN_VARIATION * left_ns +
                      plain * GPUI_HOST_VARIATION * (host_ns - cold_ns);
    // A host that hardly gets to work is colder still.
    savings.more_ns += cold_ns * pow(gpui_ratio(waited_ns, busy_ns), NEARLY_ALL_POWER);
    baseline.least_ns =
        gpui_per_step(ledger, fmax(left_ns - savings.more_ns - error_ns, left_ns / MAX_WIDENING));
    baseline.most_ns = gpui_per_step(ledger, fmin(left_ns + savings.less_ns + error_ns, busy_ns));
    baseline.kernels.stretch_ns = gpui_per_step(ledger, savings.stretch_ns);
    return baseline;
}
