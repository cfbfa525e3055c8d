#include "tools/analysis/ledger/replay.h"

// A thread that another wakes for the GPU's sake makes its next call within this long.
#define MAX_WAKING_NS (1000 * GPUI_US)

// With no GPU times, a wait that is shorter than this found the work done.
#define MIN_WAIT_NS (50.0 * GPUI_US)

enum {
    // More than any queue holds; bounds memory where no work has its call.
    MAX_FINISHED = 1 << 16
};

struct gpui_finished_work {
    uint64_t end_ns;
    double ahead_ns;
};

// Of the window's time of each sort, the share that the replay leaves out.
struct shares {
    double running; // without a core
    double free;    // the same, of all the time outside waits
    double pauses;  // asleep, perhaps for the GPU
    double late_ns; // the waiting for a core that is left for syncs that return late
};

// The last that had ended by then. Times are asked for in order.
static struct gpui_finished_work finished_by(struct gpui_replay *replay, uint64_t time_ns) {
    const struct gpui_finished_work *finished = replay->finished.items;
    while (replay->first_finished + 1 < replay->finished.count &&
           finished[replay->first_finished + 1].end_ns <= time_ns) {
        replay->first_finished++;
    }
    bool known = replay->first_finished < replay->finished.count &&
                 finished[replay->first_finished].end_ns <= time_ns;
    return known ? finished[replay->first_finished]
                 : (struct gpui_finished_work){time_ns, replay->host_ahead_ns};
}

// The host goes on when the work that it waited for has ended, which it now does sooner. Returns
// how much of the wait came before that end.
static double replay_wait(struct gpui_replay *replay, double wait_ns, uint64_t woke_ns,
                          struct shares *shares) {
    struct gpui_finished_work work = finished_by(replay, woke_ns);
    double after_ns = (double)(woke_ns - work.end_ns);
    double needed_ns = gpui_fmax(0, wait_ns - after_ns);
    replay->host_ahead_ns = gpui_fmin(replay->host_ahead_ns + needed_ns,
                                      work.ahead_ns + gpui_fmax(0, after_ns - wait_ns));
    double late_ns = wait_ns - needed_ns;
    if (needed_ns <= 0 || late_ns < GPUI_STALLED_CALL_NS) {
        return needed_ns;
    }
    late_ns = gpui_fmin(late_ns, shares->late_ns);
    shares->late_ns -= late_ns;
    replay->host_ahead_ns += late_ns;
    return needed_ns + late_ns;
}

static double replay_pause(struct gpui_replay *replay, double pause_ns, uint64_t resumed_ns,
                           const struct shares *shares) {
    struct gpui_finished_work work = finished_by(replay, resumed_ns);
    uint64_t after_ns = resumed_ns - work.end_ns;
    double needed_ns =
        after_ns < MAX_WAKING_NS ? shares->pauses * gpui_fmax(0, pause_ns - (double)after_ns) : 0;
    replay->host_ahead_ns +=
        gpui_fmax(0, gpui_fmin(needed_ns, work.ahead_ns - replay->host_ahead_ns));
    return needed_ns;
}

// Leaves out the calls that others' memory forced on the host since its last submission: at once
// those before the work that it waited for had ended, and the rest by the time that it returns. If
// one of them made that wait, as a free does, the wait goes with them.
static double skip_forced_calls(struct gpui_replay *replay, const struct gpui_replay_item *item,
                                double *wait_ns) {
    struct gpui_interval since = {replay->submitted_ns, item->submitted_ns};
    double forced_ns = gpui_forced_calls_ns(replay->memory, since);
    if (forced_ns <= 0 || *wait_ns <= 0) {
        return forced_ns;
    }
    since.end_ns = finished_by(replay, item->stalls.waits.end_ns).end_ns;
    if (gpui_forced_calls_ns(replay->memory,
                             (struct gpui_interval){since.end_ns, since.end_ns + 1}) > 0) {
        *wait_ns = 0;
        return forced_ns;
    }
    double early_ns = gpui_forced_calls_ns(replay->memory, since);
    replay->host_ahead_ns += early_ns;
    return forced_ns - early_ns;
}

__attribute__((noinline)) static void replay_stalls(struct gpui_replay *replay,
                                                    const struct gpui_replay_item *item,
                                                    struct shares *shares, double free_ns) {
    const struct gpui_stalls *stalls = &item->stalls;
    double wait_ns = (double)gpui_between(replay->stalls.waits.total_ns, stalls->waits.total_ns);
    double pause_ns = (double)gpui_between(replay->stalls.pauses.total_ns, stalls->pauses.total_ns);
    double forced_ns = skip_forced_calls(replay, item, &wait_ns);
    bool paused_last = stalls->pauses.end_ns > stalls->waits.end_ns;
    double after_wait_ns =
        wait_ns > 0 ? (double)gpui_between(stalls->waits.end_ns, item->submitted_ns) : free_ns;
    replay->host_ahead_ns += shares->free * gpui_fmax(0, free_ns - wait_ns - after_wait_ns);
    if (wait_ns > 0) {
        after_wait_ns += wait_ns - replay_wait(replay, wait_ns, stalls->waits.end_ns, shares);
    }
    if (pause_ns > 0 && paused_last) {
        after_wait_ns -=
            replay_pause(replay, gpui_fmin(pause_ns, after_wait_ns), stalls->pauses.end_ns, shares);
    }
    replay->host_ahead_ns += forced_ns + shares->free * gpui_fmax(0, after_wait_ns - forced_ns);
}

// Brings the host up to the item's submission.
static void replay_host(struct gpui_replay *replay, const struct gpui_replay_item *item,
                        struct shares *shares) {
    const struct gpui_stalls *stalls = &item->stalls;
    double free_ns = replay->submitted_ns ? (double)(item->submitted_ns - replay->submitted_ns) : 0;
    if (replay->submitted_ns && (gpui_stalled_ns(stalls) != gpui_stalled_ns(&replay->stalls) ||
                                 gpui_may_force_calls(replay->memory))) {
        replay_stalls(replay, item, shares, free_ns);
    } else {
        replay->host_ahead_ns += shares->free * free_ns;
    }
    replay->submitted_ns = item->submitted_ns;
    replay->stalls = *stalls;
}

// Takes and returns `gpu_ahead_ns`, which each item waits for, so that it stays in a register.
static inline double replay_work(struct gpui_replay *replay, const struct gpui_replay_item *item,
                                 struct shares *shares, double ahead_ns) {
    bool is_gap = item->kind == GPUI_SEGMENT_HOST && !item->submitting;
    if (is_gap || (item->kind >= GPUI_SEGMENT_EXCHANGE && !item->submitted_ns)) {
        return ahead_ns;
    }
    if (item->submitted_ns > replay->submitted_ns) {
        replay_host(replay, item, shares);
    }
    if (item->submitted_ns) { // it starts once it is submitted and the work before it is done
        uint64_t ready_ns = gpui_max(replay->gpu_until_ns, item->submitted_ns);
        ahead_ns = gpui_fmin(ahead_ns + (double)(ready_ns - replay->gpu_until_ns),
                             replay->host_ahead_ns + (double)(ready_ns - item->submitted_ns));
    }
    double length_ns = (double)(item->end_ns - item->start_ns);
    ahead_ns += item->kind == GPUI_SEGMENT_HOST ? shares->running * length_ns : item->lost_ns;
    replay->gpu_until_ns = item->end_ns;
    if (item->kind <= GPUI_SEGMENT_COPY && replay->finished.count < MAX_FINISHED) {
        *GPUI_PUSH(replay->finished) = (struct gpui_finished_work){item->end_ns, ahead_ns};
    }
    return ahead_ns;
}

// With no GPU times, only a wait shows that the GPU was behind, and quicker launches of no use.
static void replay_call(struct gpui_replay *replay, const struct gpui_replay_item *item,
                        struct shares *shares) {
    double length_ns = (double)(item->end_ns - item->start_ns);
    if (item->kind == GPUI_SEGMENT_HOST) {
        bool launching = item->submitting || replay->launching_ns > 0;
        replay->launching_ns += launching ? length_ns : 0;
        double forced_ns = gpui_forced_calls_ns(
            replay->memory, (struct gpui_interval){item->start_ns, item->end_ns});
        replay->gpu_ahead_ns += forced_ns + shares->free * (length_ns - forced_ns);
    } else if (item->kind == GPUI_SEGMENT_WAIT) {
        double left_ns = length_ns - item->lost_ns;
        // A launch that stalls has lost its core, if any was lost.
        double late_ns = item->submitting || !item->has_backlog
                             ? (shares->running > 0.1) * left_ns
                             : shares->running * gpui_fmin(left_ns, GPUI_SCHEDULER_TURN_NS);
        if (!item->submitting && item->has_backlog) { // a thread that sleeps there wants no core
            late_ns = gpui_fmin(late_ns, shares->late_ns);
            shares->late_ns -= late_ns;
        }
        bool was_behind = left_ns - late_ns > MIN_WAIT_NS;
        replay->gpu_ahead_ns +=
            item->lost_ns + late_ns - (was_behind ? shares->free * replay->launching_ns : 0);
        replay->launching_ns = 0;
    }
}

static struct shares shares_of(const struct gpui_replay *replay,
                               const struct gpui_submitters *host) {
    double span_ns = (double)replay->span_ns;
    struct gpui_stalls last = replay->last_stalls;
    double waits_ns = (double)replay->waits_ns +
                      (double)gpui_between(replay->stalls.waits.total_ns, last.waits.total_ns);
    double pauses_ns = (double)gpui_between(replay->stalls.pauses.total_ns, last.pauses.total_ns);
    double running = gpui_ratio(host->runnable_ns, host->on_core_ns + host->runnable_ns);
    double awake = 1 - gpui_fmin(1, gpui_ratio(host->slept_ns, span_ns - waits_ns));
    return (struct shares){.running = running,
                           .free = running * awake,
                           .pauses =
                               gpui_fmin(1, gpui_ratio(host->slept_for_partner_ns, pauses_ns)),
                           .late_ns = host->runnable_ns};
}

static void forget_finished(struct gpui_replay *replay) {
    finished_by(replay, replay->submitted_ns);
    size_t first =
        replay->finished.count < MAX_FINISHED ? replay->first_finished : MAX_FINISHED / 2;
    for (size_t i = first; i < replay->finished.count; i++) {
        replay->finished.items[i - first] = replay->finished.items[i];
    }
    replay->finished.count -= first;
    replay->first_finished = 0;
}

void gpui_replay_window(struct gpui_replay *replay, struct gpui_open_window *window) {
    struct shares shares = shares_of(replay, &window->submitters);
    double before_ns = replay->gpu_ahead_ns;
    const struct gpui_replay_item *items = replay->items.items;
    size_t count = replay->items.count;
    if (window->rows->coarse) {
        for (size_t i = 0; i < count; i++) {
            replay_call(replay, &items[i], &shares);
        }
    } else {
        double ahead_ns = before_ns;
        for (size_t i = 0; i < count; i++) {
            ahead_ns = replay_work(replay, &items[i], &shares, ahead_ns);
        }
        replay->gpu_ahead_ns = ahead_ns;
    }
    replay->items.count = replay->span_ns = replay->waits_ns = 0;
    replay->last_stalls = replay->stalls;
    forget_finished(replay);
    window->sums.saved_ns = replay->gpu_ahead_ns - before_ns;
}

void gpui_replay_free(struct gpui_replay *replay) {
    free(replay->items.items);
    free(replay->finished.items);
}
