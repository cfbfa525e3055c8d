#include "tools/analysis/host/gpu_periods.h"

#include <math.h>

// NVML names one process five times a second. It misses one of four that take turns for this long
// once in 18 times, and for twice as long once in 300.
#define LONG_MISS_NS (2 * GPUI_SECOND)
#define SHORT_MISS_NS (200 * GPUI_MS)
#define NAMING_NS (200.0 * GPUI_MS)

// From so many namings on, their rate tells how long a silence may be chance.
#define MIN_TELLING_NAMINGS 20

// Long enough for its share to mean something, and short enough to follow a change.
#define LONGEST_PERIOD_NS (10 * GPUI_SECOND)

// The job loses the switches too. On an H100, rivals had from four fifths to all of what it lost.
#define SWITCHING_MARGIN 1.15

// Chance has a part in how often it was named. So many more leave a short run all but unbounded,
// and a long one with no bias to speak of.
#define SPARE_NAMINGS 5

// So much of a sample that covers the whole run is hardly all outside it.
#define MIN_COVERING_SHARE 0.25

static void add_period(struct gpui_gpu_periods *periods, struct gpui_gpu_period period) {
    if (periods->list.count) {
        struct gpui_gpu_period *last = &periods->list.items[periods->list.count - 1];
        uint64_t latest_ns = gpui_max(last->when.end_ns, last->when.start_ns + LONGEST_PERIOD_NS);
        if (period.when.start_ns <= last->when.end_ns + 2 * LONG_MISS_NS &&
            period.when.end_ns <= latest_ns) {
            last->when.end_ns = gpui_max(last->when.end_ns, period.when.end_ns);
            last->use_ns += period.use_ns;
            return;
        }
        period.when.start_ns = gpui_max(period.when.start_ns, last->when.end_ns);
    }
    *GPUI_APPEND(periods->list) = period;
}

void gpui_add_gpu_sample(struct gpui_gpu_periods *periods, struct gpui_interval sample,
                         double share, struct gpui_interval run) {
    double length_ns = gpui_length_ns(sample);
    double inside_ns = (double)gpui_common_ns(sample, run);
    if (inside_ns <= 0 || share <= 0) {
        return;
    }
    bool is_early = sample.start_ns < run.start_ns;
    bool is_late = sample.end_ns > run.end_ns;
    bool tells = !is_early || !is_late || share >= MIN_COVERING_SHARE;
    periods->ran_inside |= share * length_ns > length_ns - inside_ns;
    periods->ran_at_start |= is_early && tells;
    periods->ran_at_end |= is_late && tells;
    periods->use_ns += share * inside_ns;
    sample = (struct gpui_interval){gpui_max(sample.start_ns, run.start_ns),
                                    gpui_min(sample.end_ns, run.end_ns)};
    add_period(periods, (struct gpui_gpu_period){.when = sample, .use_ns = share * inside_ns});
}

void gpui_move_gpu_periods(struct gpui_gpu_periods *from, struct gpui_gpu_periods *to) {
    for (size_t i = 0; i < from->list.count; i++) {
        *GPUI_APPEND(to->list) = from->list.items[i];
    }
    to->use_ns += from->use_ns;
    to->on_core_ns += from->on_core_ns;
    to->active_ns = fmax(to->active_ns, from->active_ns);
    to->ran_inside |= from->ran_inside;
    to->ran_at_start |= from->ran_at_start;
    to->ran_at_end |= from->ran_at_end;
    free(from->list.items);
    *from = (struct gpui_gpu_periods){0};
}

// How a period reaches beyond its samples.
struct reach {
    struct gpui_interval run;
    uint64_t silence_ns; // the longest that may be chance; at an end of the run, half of it
    uint64_t margin_ns;  // into a longer one
};

static struct gpui_interval widened(const struct gpui_gpu_periods *periods, size_t index,
                                    uint64_t last_end_ns, struct reach reach) {
    struct gpui_interval when = periods->list.items[index].when;
    if (!index && when.start_ns < reach.run.start_ns + reach.silence_ns / 2) {
        when.start_ns = reach.run.start_ns;
    } else if (when.start_ns > last_end_ns) {
        when.start_ns -= reach.margin_ns;
    }
    bool is_last = index + 1 == periods->list.count;
    uint64_t next_ns = is_last ? reach.run.end_ns : periods->list.items[index + 1].when.start_ns;
    bool goes_on = next_ns < when.end_ns + reach.silence_ns / (is_last ? 2 : 1);
    when.end_ns = goes_on ? next_ns : when.end_ns + reach.margin_ns;
    return when;
}

static double widened_ns(const struct gpui_gpu_periods *periods, struct reach reach) {
    double sum_ns = 0;
    struct gpui_interval when = {0};
    for (size_t i = 0; i < periods->list.count; i++) {
        when = widened(periods, i, when.end_ns, reach);
        sum_ns += gpui_length_ns(when);
    }
    return sum_ns;
}

// At the rate at which it is named, one run in a hundred has a silence of this length.
static uint64_t longest_silence_ns(const struct gpui_gpu_periods *periods, struct reach least) {
    double namings = periods->use_ns / NAMING_NS;
    if (namings < MIN_TELLING_NAMINGS) {
        return least.silence_ns;
    }
    double silence_ns = widened_ns(periods, least) / namings * log(100 * namings);
    return gpui_max(least.silence_ns, (uint64_t)fmin(silence_ns, gpui_length_ns(least.run)));
}

void gpui_settle_gpu_periods(struct gpui_gpu_periods *periods, struct gpui_interval run,
                             bool spins) {
    GPUI_SORT(periods->list, gpui_order_starts);
    size_t count = periods->list.count;
    periods->list.count = 0;
    for (size_t i = 0; i < count; i++) {
        add_period(periods, periods->list.items[i]);
    }
    struct reach reach = {run, 2 * LONG_MISS_NS, LONG_MISS_NS};
    reach.silence_ns = longest_silence_ns(periods, reach);
    // Its time on a core finds the edges, unless it has too much of that for these periods.
    bool core_tells =
        spins && periods->active_ns > 0 && periods->active_ns <= widened_ns(periods, reach);
    reach.margin_ns = core_tells ? LONG_MISS_NS : SHORT_MISS_NS;
    double share = gpui_ratio(periods->use_ns + SPARE_NAMINGS * NAMING_NS,
                              core_tells ? periods->active_ns : widened_ns(periods, reach));
    uint64_t last_end_ns = 0;
    for (size_t i = 0; i < periods->list.count; i++) {
        struct gpui_gpu_period *period = &periods->list.items[i];
        double own = period->use_ns / fmax(gpui_length_ns(period->when), LONGEST_PERIOD_NS / 2.0);
        period->most_share = fmin(1, SWITCHING_MARGIN * fmax(share, own));
        period->when = widened(periods, i, last_end_ns, reach);
        last_end_ns = period->when.end_ns;
    }
}

double gpui_most_gpu_share(const struct gpui_gpu_periods *periods, struct gpui_interval when) {
    const struct gpui_gpu_period *list = periods->list.items;
    size_t low = 0;
    for (size_t high = periods->list.count; low < high;) {
        size_t middle = (low + high) / 2;
        bool reaches = list[middle].when.end_ns > when.start_ns;
        high = reaches ? middle : high;
        low = reaches ? low : middle + 1;
    }
    bool meets = low < periods->list.count && list[low].when.start_ns < when.end_ns;
    return meets ? list[low].most_share : 0;
}
