// A coarse summary of a whole run, into which events are folded before they give way. Its size is
// fixed: when the run outgrows it, each two epochs become one.
#ifndef GPUI_FORMAT_HISTORY_H
#define GPUI_FORMAT_HISTORY_H

#include "common/format/codec.h"
#include "common/system/clock.h"

// About as often as the host is sampled.
#define GPUI_FIRST_EPOCH_NS (128 * GPUI_MS)

// No run is as long as this many doublings make it, so a later time is damage.
#define GPUI_LONGEST_EPOCH_NS (GPUI_FIRST_EPOCH_NS << 24)

enum {
    GPUI_EPOCHS = 240,
    GPUI_EPOCH_NEIGHBOURS = 4,
    GPUI_HISTORY_SUBMITTERS = 8,
    GPUI_HISTORY_RUNNERS_UP = 60,
    // Among neighbours, 50 MB of storage traffic a second weighs as much as a busy core.
    GPUI_NS_PER_STORAGE_BYTE = 20,
};

// The numbers of these are stored in traces.
enum gpui_epoch_sum {
    GPUI_SUM_LAUNCHES,
    GPUI_SUM_COPIES,
    GPUI_SUM_SYNCS,
    GPUI_SUM_CALL_NS,
    GPUI_SUM_SYNC_NS, // of that, in syncs and copies
    GPUI_SUM_EXCHANGE_NS,
    GPUI_SUM_KERNEL_NS,
    GPUI_SUM_COPY_NS,
    GPUI_SUM_ON_CORE_NS, // these two: of its submitting threads
    GPUI_SUM_RUNNABLE_NS,
    GPUI_SUM_HELPERS_RUNNABLE_NS,
    GPUI_SUM_THROTTLED_NS,
    GPUI_SUM_STORAGE_NS, // these two: of all its threads and workers
    GPUI_SUM_NETWORK_NS,
    GPUI_EPOCH_SUMS,
};

// One of the busiest other processes. Only the process that samples the host has them.
struct gpui_epoch_neighbour {
    uint64_t pid;
    uint64_t parent_pid;
    uint64_t command; // these two: texts
    uint64_t user;
    uint64_t on_core_ns;
    uint64_t storage_bytes;
    uint64_t gpu_use_ns;
    uint64_t gpu; // text: the UUID of the last that it used
    uint64_t cores;
};

struct gpui_epoch {
    uint64_t sums[GPUI_EPOCH_SUMS];
    uint64_t cores; // a bit for each number modulo 64, on which its threads waited
    struct gpui_epoch_neighbour neighbours[GPUI_EPOCH_NEIGHBOURS];
};

struct gpui_history {
    uint64_t start_ns;
    uint64_t epoch_ns;
    uint64_t own_pid;
    struct gpui_history_submitter {
        uint64_t tid;
        uint64_t submissions;
    } submitters[GPUI_HISTORY_SUBMITTERS];
    struct gpui_epoch epochs[GPUI_EPOCHS];
    // In the newest epoch with neighbours, those that have not yet done enough to be among them.
    uint64_t runners_up_ns; // a time in that epoch
    struct gpui_epoch_neighbour runners_up[GPUI_HISTORY_RUNNERS_UP];
};

// In a trace it is cut into GPUI_NAME_HISTORY records, which are rewritten in place.
enum {
    GPUI_HISTORY_PARTS = 4,
    GPUI_HISTORY_PART_BYTES = sizeof(struct gpui_history) / GPUI_HISTORY_PARTS,
};

_Static_assert(sizeof(struct gpui_history) == 102400, "the history's layout is released");

// `history` is all zeros.
void gpui_history_start(struct gpui_history *history, uint64_t start_ns, uint64_t own_pid);

// Makes one epoch of each two.
void gpui_history_coarsen(struct gpui_history *history);

// Events may come in any order, but a thread's samples count as a submitter's only after its calls.
void gpui_history_add(struct gpui_history *history, unsigned kind, const union gpui_fields *fields);

#endif
