// disk-wait: the job, or a loader that it waited for, was blocked on storage.
#include <math.h>

#include "tools/analysis/causes/blame.h"
#include "tools/analysis/causes/cause.h"
#include "tools/analysis/causes/pid_advice.h"
#include "tools/analysis/causes/reading.h"

// A job that waits for its own reads for this much of a step is told so.
#define MIN_NOTABLE_SHARE 0.1

static const char *remedy(const struct gpui_traffic *traffic) {
    return traffic->written_bytes > traffic->read_bytes
               ? "Write less often, from another thread, or to another disk."
               : "Keep its data on another disk, or read further ahead with more loader workers. "
                 "Data that is small beside the available memory (`free -h`) can go to /dev/shm, "
                 "which holds that memory until you delete it.";
}

static void describe(const struct gpui_excess *excess, double unnamed,
                     struct gpui_finding *finding) {
    const struct gpui_ledger *ledger = excess->ledger;
    const struct gpui_storage_sums *storage = &ledger->sums.storage;
    double seconds = ledger->sums.time_ns / 1e9;
    bool through_loader = ledger->sums.loaders.costly_ns[GPUI_BUCKET_STORAGE] >
                          ledger->sums.bucket_ns[GPUI_BUCKET_STORAGE];
    gpui_say(&finding->evidence, "%s blocked on %s%s for %.0f%% of the time, and moved %.0f MB/s.",
             through_loader ? "It waits for its loaders, which were" : "It was",
             ledger->rows->disk ? "the disk " : "storage",
             ledger->rows->disk ? ledger->rows->disk : "",
             gpui_percent_of_run(ledger, storage->blocked_ns),
             gpui_mb(storage->traffic.read_bytes + storage->traffic.written_bytes) / seconds);
    if (storage->disk_bytes > 0) {
        gpui_say(&finding->evidence, "In all, %s moved %.0f MB/s.",
                 ledger->rows->disk ? "that disk" : "the host's disks",
                 gpui_mb(storage->disk_bytes) / seconds);
    }
    if (ledger->sums.conditions.io_stall_ns > 0) {
        gpui_say(&finding->evidence,
                 "Some task of the host stalled on storage for %.0f%% of the time.",
                 100 * fmin(1, ledger->sums.conditions.io_stall_ns /
                                   ledger->sums.conditions.sampled_ns));
    }
    if (finding->culprits.count) {
        char *culprits = gpui_finding_name_culprits(finding, ledger->process_table->job);
        gpui_say(
            &finding->evidence,
            "While it waited, %.0f%% of the traffic was others', and %.0f%% of that goes to %s.",
            100 * storage->others_share, 100 * (1 - unnamed), culprits);
        free(culprits);
    } else if (storage->others_share > 0) {
        gpui_say(&finding->evidence,
                 "While it waited, %.0f%% of the traffic came from processes that could not be "
                 "seen from the job.",
                 100 * storage->others_share);
    } else if (ledger->sums.conditions.sampled_ns > 0) {
        gpui_say(&finding->evidence, "No other process of this host was seen to use it much.");
    }
}

void gpui_cause_disk_wait(struct gpui_excess *excess, struct gpui_finding *finding) {
    const struct gpui_ledger *ledger = excess->ledger;
    struct gpui_reading reading = gpui_explain_reading(excess);
    finding->ns_per_step = gpui_claim_blocked(
        excess, GPUI_BUCKET_STORAGE, 1 - gpui_ratio(reading.asked_for, 1 - reading.evicted));
    double unnamed = gpui_blame(excess, finding, GPUI_DISK, 1, GPUI_BLAME_OTHERS);
    gpui_finding_rank_culprits(finding);
    describe(excess, unnamed, finding);
    gpui_say(&finding->advice, "%s", remedy(&ledger->sums.storage.traffic));
    gpui_advise_pause(excess, finding);
    double own_ns = GPUI_NOW(excess, bucket_ns[GPUI_BUCKET_STORAGE]) +
                    GPUI_NOW(excess, loaders.costly_ns[GPUI_BUCKET_STORAGE]) -
                    GPUI_NOW(excess, conditions.memory_stall_ns);
    bool notable =
        ledger->sums.storage.others_share <= 0 && own_ns > MIN_NOTABLE_SHARE * gpui_step_ns(ledger);
    finding->unpriced = notable ? finding->cause : NULL;
}
