#include "tools/analysis/report/history.h"

#include <inttypes.h>
#include <math.h>
#include <time.h>

#include "common/system/clock.h"
#include "tools/analysis/report/history_suspects.h"
#include "tools/analysis/report/recollection.h"

// The usual pace is the one that this share of the epochs stays under, so that a run which was slow
// for most of its time still has one.
#define USUAL_RANK 0.85

// An epoch holds only a whole number of steps, so a smaller difference says little.
#define MIN_SLOWDOWN 1.2

// A sign must account for this much of the lost time to be named.
#define MIN_SIGN_SHARE 0.3

enum {
    MIN_EPOCHS = 3, // a shorter stretch is a checkpoint or an evaluation
    // Launches come in bursts. With this many steps in an epoch, one more is under MIN_SLOWDOWN.
    MIN_STEPS_PER_EPOCH = 6,
    MAX_STRETCHES = 5,
};

static double work_in(const struct gpui_epoch *epoch) {
    return (double)epoch->sums[GPUI_SUM_LAUNCHES] + (double)epoch->sums[GPUI_SUM_COPIES];
}

// The sums of some epochs.
struct totals {
    double sums[GPUI_EPOCH_SUMS];
    double work;
    double time_ns;
};

static void add_epoch(struct totals *totals, const struct gpui_history *history, size_t at) {
    for (size_t sum = 0; sum < GPUI_EPOCH_SUMS; sum++) {
        totals->sums[sum] += (double)history->epochs[at].sums[sum];
    }
    totals->work += work_in(&history->epochs[at]);
    totals->time_ns += (double)history->epoch_ns;
}

static struct totals totals_of(const struct gpui_history *history,
                               const struct gpui_slow_stretch *stretch) {
    struct totals totals = {0};
    for (size_t at = stretch->first; at < stretch->end; at++) {
        add_epoch(&totals, history, at);
    }
    return totals;
}

struct search {
    const struct gpui_profile *profile;
    const gpui_processes *run;
    const struct gpui_history *history;
    bool is_usual[GPUI_EPOCHS];
    struct totals usual;
};

static void judge(const struct search *search, struct gpui_slow_stretch *stretch) {
    struct totals slow = totals_of(search->history, stretch);
    double scale = slow.work / search->usual.work;
    double lost_ns = slow.time_ns - scale * search->usual.time_ns;

    double grown[GPUI_EPOCH_SUMS];
    for (size_t sum = 0; sum < GPUI_EPOCH_SUMS; sum++) {
        grown[sum] = gpui_ratio(slow.sums[sum] - scale * search->usual.sums[sum], lost_ns);
    }
    // These are of all threads, and one that always waits does so whatever the job's pace.
    static const enum gpui_epoch_sum background[] = {GPUI_SUM_HELPERS_RUNNABLE_NS,
                                                     GPUI_SUM_STORAGE_NS, GPUI_SUM_NETWORK_NS};
    for (size_t i = 0; i < GPUI_COUNT_OF(background); i++) {
        enum gpui_epoch_sum sum = background[i];
        double as_usual = search->usual.sums[sum] * slow.time_ns / search->usual.time_ns;
        grown[sum] = gpui_ratio(slow.sums[sum] - as_usual, lost_ns);
    }
    double starved = fmax(grown[GPUI_SUM_RUNNABLE_NS], grown[GPUI_SUM_HELPERS_RUNNABLE_NS]);
    // In this order, since each can bring the later signs about.
    const struct {
        const char *cause;
        double share;
        enum gpui_resource resource;
    } signs[] = {
        {"cpu-quota", fmin(starved, grown[GPUI_SUM_THROTTLED_NS]), GPUI_RESOURCES},
        {"cpu-wait", grown[GPUI_SUM_RUNNABLE_NS], GPUI_CORES},
        {"peer-wait", grown[GPUI_SUM_EXCHANGE_NS], GPUI_RESOURCES},
        {"gpu-time-slice", fmax(grown[GPUI_SUM_SYNC_NS], grown[GPUI_SUM_CALL_NS]), GPUI_GPU},
        {"disk-wait", grown[GPUI_SUM_STORAGE_NS], GPUI_DISK},
        {"network-wait", grown[GPUI_SUM_NETWORK_NS], GPUI_RESOURCES},
        {"cpu-wait", starved, GPUI_CORES},
    };
    for (size_t i = 0; !stretch->cause && i < GPUI_COUNT_OF(signs); i++) {
        if (signs[i].share < MIN_SIGN_SHARE) {
            continue;
        }
        struct gpui_past_query query = {search->profile, search->history, search->is_usual, stretch,
                                        signs[i].resource};
        stretch->suspect = gpui_find_past_suspect(&query, search->run);
        // A longer wait for the GPU may be longer kernels, unless someone else was there.
        if (signs[i].resource != GPUI_GPU || stretch->suspect.pid) {
            stretch->cause = signs[i].cause;
            stretch->share = fmin(1, signs[i].share);
        }
    }
}

static double lost_epochs(const struct gpui_slow_stretch *stretch) {
    return (double)(stretch->end - stretch->first) * (1 - gpui_ratio(1, stretch->slowdown));
}

static int by_loss_falling(const void *left, const void *right) {
    return GPUI_ORDER(lost_epochs(right), lost_epochs(left));
}

// Between the first epoch with work and the last, which are only partly its run.
static void find_stretches(struct search *search, struct gpui_past *past) {
    const struct gpui_epoch *epochs = past->history->epochs;
    size_t first = 0;
    size_t end = past->epochs;
    while (first < end && work_in(&epochs[first++]) <= 0) {
    }
    while (end > first && work_in(&epochs[--end]) <= 0) {
    }
    double paces[GPUI_EPOCHS] = {0};
    for (size_t at = first; at < end; at++) {
        paces[at - first] = work_in(&epochs[at]);
    }
    qsort(paces, end - first, sizeof *paces, gpui_order_doubles);
    double least = paces[(size_t)(USUAL_RANK * (double)(end - first))] / MIN_SLOWDOWN;
    for (size_t at = first; least > 0 && at < end; at++) {
        search->is_usual[at] = work_in(&epochs[at]) >= least;
        if (search->is_usual[at]) {
            add_epoch(&search->usual, past->history, at);
        }
    }
    for (size_t at = first, from = first; least > 0 && at <= end; at++) {
        if (at == end || search->is_usual[at]) {
            if (at - from >= MIN_EPOCHS) {
                *GPUI_APPEND(past->stretches) =
                    (struct gpui_slow_stretch){.first = from, .end = at};
            }
            from = at + 1;
        }
    }
}

struct gpui_past gpui_recall(const struct gpui_profile *profile, const struct gpui_steps *steps,
                             const gpui_processes *run) {
    struct gpui_process *process = profile->process;
    struct gpui_past past = {0};
    if (!gpui_stored_history(&process->names) || gpui_is_narrowed(process)) {
        return past;
    }
    past.history = gpui_allocate(1, sizeof *past.history);
    *past.history = gpui_recollect(process)->history;
    uint64_t step_ns = gpui_has_period(steps) ? steps->steady_ns / steps->steady_count : 0;
    while (past.history->epoch_ns / MIN_STEPS_PER_EPOCH < step_ns &&
           past.history->epoch_ns < GPUI_LONGEST_EPOCH_NS) {
        gpui_history_coarsen(past.history);
    }
    past.epochs = gpui_min(
        GPUI_EPOCHS,
        gpui_between(past.history->start_ns, process->end_ns) / past.history->epoch_ns + 1);
    struct search search = {.profile = profile, .run = run, .history = past.history};
    find_stretches(&search, &past);
    // Ranked first, since to judge one may take a look at every neighbour.
    for (size_t i = 0; i < past.stretches.count; i++) {
        struct totals slow = totals_of(past.history, &past.stretches.items[i]);
        past.stretches.items[i].slowdown =
            gpui_ratio(slow.time_ns * search.usual.work, slow.work * search.usual.time_ns);
    }
    GPUI_SORT(past.stretches, by_loss_falling);
    past.stretches.count = gpui_min(past.stretches.count, MAX_STRETCHES);
    for (size_t i = 0; i < past.stretches.count; i++) {
        judge(&search, &past.stretches.items[i]);
    }
    return past;
}

void gpui_past_free(struct gpui_past *past) {

    free(past->history);
    free(past->stretches.items);
}
