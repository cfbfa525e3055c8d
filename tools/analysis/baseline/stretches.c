#include "tools/analysis/baseline/stretches.h"

#include <math.h>

#include "tools/analysis/baseline/baseline.h"
#include "tools/analysis/ledger/collection.h"

// Slowness is the logarithm of a slowdown. The quiet level is what this share of the run stays
// under,
#define QUIET_RANK 0.1
// and a slow part lies this far above it.
#define MIN_SLOWNESS 0.12

// A part that is very slow counts for no more than this, so that one stall is no stretch.
#define MAX_SLOWNESS 0.3

// A change between the two states must be worth this much time at MIN_SLOWNESS.
#define CHANGE_NS (250.0 * GPUI_MS)

// Where the time for a launch jumps by more than this from one part to the next, it tells nothing.
#define MAX_PACE_NOISE 0.15

// In a run that is this disturbed throughout, another stretch needs as much slowness again as the
// rest has, since a loss varies with its size.
#define DISTURBED_SLOWNESS 0.08

// Others who keep this many more cores busy may slow the job's memory.
#define MIN_NEW_LOAD 2.0

// With more of a part in collections, the rest is too little to tell of other losses.
#define MAX_STALLED_SHARE 0.7

// A difference of two means counts from this many standard errors on.
#define MIN_SIGNIFICANCE 3.0

enum {
    // The quiet level is taken over this many parts, so that a lucky one does not set it.
    SMOOTHED_PARTS = 3,
    // Fewer quiet steps than this between slow ones may be chance, or a phase that loses little.
    MIN_QUIET_STEPS = 5,
};

// Rows that together hold a step at least.
struct part {
    struct gpui_interval when;
    double weight_ns;
    double visible; // its slowness by the replay
    double pace;    // the logarithm of the replay's time for a launch; NAN: not known
    double load;    // of others, in cores
    double slowness;
    bool was_slow[2]; // on the best way to each state, whether the part before was slow
    bool is_slow;
};

typedef GPUI_ARRAY(struct part) part_list;

static struct part measure_part(struct gpui_ledger *ledger, bool serves) {
    gpui_settle_ledger(ledger, serves);
    struct gpui_baseline replay = gpui_replay_baseline(ledger);
    double left_ns = gpui_busy_ns(&replay.ledger);
    const struct gpui_sums *sums = &ledger->sums;
    // A server's pace follows its load.
    bool has_pace = !serves && sums->steady_ns >= sums->time_ns && sums->steps > 0;
    double work =
        ledger->steps->period.length || sums->launches <= 0 ? sums->steps : sums->launches;
    // A server that was hardly sampled, or had no request, tells nothing.
    bool tells = sums->launches > 0 && sums->bucket_ns[GPUI_BUCKET_UNSAMPLED] < sums->time_ns / 2;
    return (struct part){.when = ledger->span,
                         .weight_ns = tells || !serves ? sums->time_ns : 0,
                         .visible = left_ns > 0 ? log(gpui_busy_ns(ledger) / left_ns) : 0,
                         .load = gpui_others_load(ledger),
                         .pace = has_pace ? log(left_ns / work) : NAN};
}

// Collections stall one step in many, so a stretch of them is as slow in all its parts as in the
// mean. Nor does the little that is left of a stalled part tell a pace.
static void even_out_collections(struct part *part, const struct gpui_ledger *ledger,
                                 double share) {
    const struct gpui_sums *sums = &ledger->sums;
    double own = gpui_ratio(gpui_collecting_ns(sums->collection.heavy), gpui_busy_ns(ledger));
    double others = own < MAX_STALLED_SHARE ? fmax(0, part->visible + log(1 - own)) : 0;
    part->visible = others - log(1 - fmin(share, MAX_STALLED_SHARE));
    part->pace = NAN;
}

static part_list measure_parts(const struct gpui_rows *rows, bool serves, double step_ns) {
    part_list parts = {0};
    for (size_t i = 0; i < rows->list.count;) {
        struct gpui_ledger ledger = gpui_empty_ledger(rows);
        const struct gpui_ledger_row *first = &rows->list.items[i];
        do {
            gpui_ledger_add_row(&ledger, &rows->list.items[i++]);
        } while (i < rows->list.count && (ledger.sums.time_ns < step_ns ||
                                          rows->list.items[i].when.start_ns < ledger.span.end_ns));
        *GPUI_APPEND(parts) = measure_part(&ledger, serves);
        double collecting = fmax(first->collecting_share, rows->list.items[i - 1].collecting_share);
        if (collecting > 0) {
            even_out_collections(&parts.items[parts.count - 1], &ledger, collecting);
        }
        gpui_ledger_free(&ledger);
    }
    return parts;
}

// Of the values that are known; 0 if none is.
static double quantile(double *values, size_t count, double rank) {
    size_t known = 0;
    for (size_t i = 0; i < count; i++) {
        values[known] = values[i];
        known += isnan(values[i]) ? 0 : 1;
    }
    qsort(values, known, sizeof *values, gpui_order_doubles);
    return known ? values[(size_t)(rank * (double)known)] : 0;
}

static double low_level(const part_list *parts, double *scratch) {
    for (size_t i = 0; i < parts->count; i++) {
        size_t first = gpui_min(i, gpui_between(SMOOTHED_PARTS, parts->count));
        size_t end = gpui_min(first + SMOOTHED_PARTS, parts->count);
        struct gpui_moments known = {0};
        for (size_t j = first; j < end; j++) {
            if (!isnan(parts->items[j].slowness)) {
                gpui_moments_add(&known, parts->items[j].slowness);
            }
        }
        scratch[i] = known.count > 0 ? gpui_mean(known) : NAN;
    }
    return quantile(scratch, parts->count, QUIET_RANK);
}

// Uneven work hides a slower pace in each part, but not in the mean of all that had more load.
static double slowness_under_load(const part_list *parts, double least_load) {
    double count[2] = {0};
    double sum[2] = {0};
    double squares[2] = {0};
    for (size_t i = 0; i < parts->count; i++) {
        const struct part *part = &parts->items[i];
        if (!isnan(part->pace)) {
            int loaded = part->load > least_load;
            count[loaded]++;
            sum[loaded] += part->pace;
            squares[loaded] += part->pace * part->pace;
        }
    }
    if (fmin(count[0], count[1]) < SMOOTHED_PARTS) {
        return 0;
    }
    double error = 0;
    for (int loaded = 0; loaded < 2; loaded++) {
        error += (squares[loaded] - sum[loaded] * sum[loaded] / count[loaded]) / count[loaded] /
                 (count[loaded] - 1);
    }
    double slowness = sum[1] / count[1] - sum[0] / count[0];
    return slowness > MIN_SIGNIFICANCE * sqrt(fmax(0, error)) ? slowness : 0;
}

// Gives each part its slowness above the quiet level.
static void rate_parts(part_list *parts) {
    double *scratch = gpui_allocate(parts->count, sizeof *scratch);
    for (size_t i = 0; i < parts->count; i++) {
        scratch[i] = parts->items[i].load;
    }
    double low_load = quantile(scratch, parts->count, QUIET_RANK);
    double high_load = quantile(scratch, parts->count, 1 - QUIET_RANK);
    // Samples of the host blur the start of a load, so it counts from half of its height on.
    double least_load = fmax(low_load + MIN_NEW_LOAD, (low_load + high_load) / 2);
    double under_load = slowness_under_load(parts, least_load);
    for (size_t i = 0; i < parts->count; i++) {
        scratch[i] = i ? fabs(parts->items[i].pace - parts->items[i - 1].pace) : NAN;
        parts->items[i].slowness = parts->items[i].pace;
    }
    double noise = quantile(scratch, parts->count, 0.5);
    double quiet_pace = low_level(parts, scratch);
    for (size_t i = 0; i < parts->count; i++) {
        struct part *part = &parts->items[i];
        bool tells = noise < MAX_PACE_NOISE && !isnan(part->pace);
        part->slowness = part->visible + fmax(part->load > least_load ? under_load : 0,
                                              tells ? part->pace - quiet_pace - 2 * noise : 0);
    }
    double quiet = low_level(parts, scratch);
    for (size_t i = 0; i < parts->count; i++) {
        parts->items[i].slowness -= quiet;
    }
    free(scratch);
}

// The states that fit the parts best, less a price for each change.
static void choose_states(part_list *parts) {
    double best[2] = {0};
    for (size_t i = 0; i < parts->count; i++) {
        struct part *part = &parts->items[i];
        double next[2];
        for (int state = 0; state < 2; state++) {
            double changed = best[!state] - CHANGE_NS * MIN_SLOWNESS;
            part->was_slow[state] = changed > best[state] ? !state : state;
            next[state] = fmax(changed, best[state]);
        }
        best[0] = next[0];
        best[1] = next[1] +
                  part->weight_ns * (fmin(fmax(0, part->slowness), MAX_SLOWNESS) - MIN_SLOWNESS);
    }
    bool is_slow = best[1] > best[0];
    for (size_t i = parts->count; i-- > 0;) {
        parts->items[i].is_slow = is_slow;
        is_slow = parts->items[i].was_slow[is_slow];
    }
}

// Only where those gaps are visibly disturbed too: else they may be all that shows a loss.
static void close_gaps(part_list *parts, double shortest_ns) {
    bool *is_gap = gpui_allocate(parts->count, sizeof *is_gap);
    struct gpui_moments visible = {0};
    for (size_t first = 0, end = 0; first < parts->count; first = end + 1) {
        double quiet_ns = 0;
        for (end = first; end < parts->count && !parts->items[end].is_slow; end++) {
            quiet_ns += gpui_length_ns(parts->items[end].when);
        }
        bool is_short = first && end < parts->count && quiet_ns < shortest_ns;
        for (size_t i = first; is_short && i < end; i++) {
            is_gap[i] = true;
            gpui_moments_add(&visible, parts->items[i].visible);
        }
    }
    for (size_t i = 0; visible.count > 0 && i < parts->count; i++) {
        parts->items[i].is_slow |= is_gap[i] && gpui_mean(visible) > DISTURBED_SLOWNESS;
    }
    free(is_gap);
}

static bool states_differ(const part_list *parts) {
    double time_ns[2] = {0};
    double slowness[2] = {0};
    double quiet_visible = 0;
    for (size_t i = 0; i < parts->count; i++) {
        const struct part *part = &parts->items[i];
        time_ns[part->is_slow] += part->weight_ns;
        slowness[part->is_slow] += part->weight_ns * part->slowness;
        quiet_visible += part->is_slow ? 0 : part->weight_ns * part->visible;
    }
    return time_ns[0] > 0 && time_ns[1] > 0 &&
           (quiet_visible < DISTURBED_SLOWNESS * time_ns[0] ||
            slowness[1] / time_ns[1] - slowness[0] / time_ns[0] > quiet_visible / time_ns[0]);
}

gpui_stretches gpui_find_stretches(const struct gpui_rows *rows, bool serves) {
    double step_ns = gpui_ratio((double)rows->steps.steady_ns, (double)rows->steps.steady_count);
    part_list parts = measure_parts(rows, serves, step_ns);
    rate_parts(&parts);
    choose_states(&parts);
    close_gaps(&parts, MIN_QUIET_STEPS * step_ns);
    bool differ = states_differ(&parts);
    gpui_stretches stretches = {0};
    for (size_t i = 0; i < parts.count; i++) {
        const struct part *part = &parts.items[i];
        bool is_slow = differ && part->is_slow;
        if (!stretches.count || stretches.items[stretches.count - 1].is_slow != is_slow) {
            *GPUI_APPEND(stretches) = (struct gpui_stretch){part->when, is_slow};
        }
        stretches.items[stretches.count - 1].when.end_ns = part->when.end_ns;
    }
    free(parts.items);
    return stretches;
}
