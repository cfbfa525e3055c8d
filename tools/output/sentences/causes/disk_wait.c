// The sentences of disk-wait.
#include <math.h>

#include "tools/output/advice/pids.h"
#include "tools/output/sentences/wording.h"

static const char *remedy(const struct gpui_traffic *traffic) {
    return traffic->written_bytes > traffic->read_bytes
               ? "Write less often, from another thread, or to another disk."
               : "Keep its data on another disk, or read further ahead with more loader workers. "
                 "Data that is small beside the available memory (`free -h`) can go to /dev/shm, "
                 "which holds that memory until you delete it.";
}

static void describe(const struct gpui_finding *finding, struct gpui_explanation *words) {
    const struct gpui_ledger *ledger = finding->ledger;
    const struct gpui_storage_sums *storage = &ledger->sums.storage;
    double seconds = ledger->sums.time_ns / 1e9;
    bool through_loader = ledger->sums.loaders.costly_ns[GPUI_BUCKET_STORAGE] >
                          ledger->sums.bucket_ns[GPUI_BUCKET_STORAGE];
    gpui_say(&words->evidence, "%s blocked on %s%s for %.0f%% of the time, and moved %.0f MB/s.",
             through_loader ? "It waits for its loaders, which were" : "It was",
             ledger->rows->disk ? "the disk " : "storage",
             ledger->rows->disk ? ledger->rows->disk : "",
             gpui_percent_of_run(ledger, storage->blocked_ns),
             gpui_mb(storage->traffic.read_bytes + storage->traffic.written_bytes) / seconds);
    if (storage->disk_bytes > 0) {
        gpui_say(&words->evidence, "In all, %s moved %.0f MB/s.",
                 ledger->rows->disk ? "that disk" : "the host's disks",
                 gpui_mb(storage->disk_bytes) / seconds);
    }
    if (ledger->sums.conditions.io_stall_ns > 0) {
        gpui_say(&words->evidence,
                 "Some task of the host stalled on storage for %.0f%% of the time.",
                 100 * fmin(1, ledger->sums.conditions.io_stall_ns /
                                   ledger->sums.conditions.sampled_ns));
    }
    if (finding->culprits.count) {
        gpui_say(
            &words->evidence,
            "While it waited, %.0f%% of the traffic was others', and %.0f%% of that goes to %s.",
            100 * storage->others_share, 100 * (1 - finding->unnamed),
            gpui_culprits_phrase(finding).text);
    } else if (storage->others_share > 0) {
        gpui_say(&words->evidence,
                 "While it waited, %.0f%% of the traffic came from processes that could not be "
                 "seen from the job.",
                 100 * storage->others_share);
    } else if (ledger->sums.conditions.sampled_ns > 0) {
        gpui_say(&words->evidence, "No other process of this host was seen to use it much.");
    }
}

static void explain(const struct gpui_finding *finding, struct gpui_explanation *words) {
    describe(finding, words);
    gpui_say(&words->advice, "%s", remedy(&finding->ledger->sums.storage.traffic));
    gpui_advise_pause(finding, words);
}

const struct gpui_wording gpui_wording_disk_wait = {"it waits for storage", GPUI_BLOCKED, explain};
