#include "tools/analysis/host/gpu_periods.h"

#include <math.h>

// NVML names one process five times a second. It misses one of four that take turns for this long
// once in 18 times, and for twice as long once in 300.
#define LONG_MISS_NS (2 * GPUI_SECOND)
#define SHORT_MISS_NS (200 * GPUI_MS)
#define NAMING_NS (200.0 * GPUI_MS)

// The job loses the switches too. On an H100, rivals had about four fifths of what it lost.
#define SWITCHING_MARGIN 1.3

static void add_period(struct gpui_gpu_periods *periods, struct gpui_interval when) {
    struct gpui_interval *last =
        periods->list.count ? &periods->list.items[periods->list.count - 1] : NULL;
    if (last && when.start_ns <= last->end_ns + 2 * LONG_MISS_NS) {
        last->end_ns = gpui_max(last->end_ns, when.end_ns);
    } else {
        *GPUI_APPEND(periods->list) = when;
    }
}

void gpui_add_gpu_sample(struct gpui_gpu_periods *periods, struct gpui_interval sample,
                         double share, struct gpui_interval run) {
    double length_ns = gpui_length_ns(sample);
    double inside_ns = (double)gpui_common_ns(sample, run);
    if (inside_ns > 0 && share > 0) {
        periods->ran_inside |= share * length_ns > length_ns - inside_ns;
        periods->ran_at_start |= sample.start_ns < run.start_ns && sample.end_ns <= run.end_ns;
        periods->ran_at_end |= sample.end_ns > run.end_ns && sample.start_ns >= run.start_ns;
        periods->use_ns += share * inside_ns;
        add_period(periods, sample);
    }
}

void gpui_move_gpu_periods(struct gpui_gpu_periods *from, struct gpui_gpu_periods *to) {
    for (size_t i = 0; i < from->list.count; i++) {
        *GPUI_APPEND(to->list) = from->list.items[i];
    }
    to->use_ns += from->use_ns;
    to->ran_inside |= from->ran_inside;
    to->ran_at_start |= from->ran_at_start;
    to->ran_at_end |= from->ran_at_end;
    free(from->list.items);
    *from = (struct gpui_gpu_periods){0};
}

// Near an end of the run, no sample can show that it had not begun yet, or had stopped.
static struct gpui_interval widened(struct gpui_interval when, uint64_t by_ns,
                                    struct gpui_interval run) {
    return (struct gpui_interval){
        when.start_ns < run.start_ns + LONG_MISS_NS ? run.start_ns : when.start_ns - by_ns,
        when.end_ns + LONG_MISS_NS > run.end_ns ? run.end_ns : when.end_ns + by_ns};
}

static double widened_ns(const struct gpui_gpu_periods *periods, uint64_t by_ns,
                         struct gpui_interval run) {
    double sum_ns = 0;
    for (size_t i = 0; i < periods->list.count; i++) {
        sum_ns += gpui_length_ns(widened(periods->list.items[i], by_ns, run));
    }
    return sum_ns;
}

// Chance has a part in how often it was named. This is about Poisson's upper limit, at 97%.
static double most_use_ns(double use_ns) {
    double namings = use_ns / NAMING_NS;
    return (namings + 2 * sqrt(namings) + 3) * NAMING_NS;
}

void gpui_settle_gpu_periods(struct gpui_gpu_periods *periods, struct gpui_interval run,
                             double active_ns) {
    GPUI_SORT(periods->list, gpui_order_starts);
    size_t count = periods->list.count;
    periods->list.count = 0;
    for (size_t i = 0; i < count; i++) {
        add_period(periods, periods->list.items[i]);
    }
    // Its time on a core finds the edges, unless it has too much of that for these periods.
    bool core_tells = active_ns > 0 && active_ns <= widened_ns(periods, LONG_MISS_NS, run);
    uint64_t by_ns = core_tells ? LONG_MISS_NS : SHORT_MISS_NS;
    double working_ns = core_tells ? active_ns : widened_ns(periods, by_ns, run);
    periods->most_share =
        fmin(1, gpui_ratio(SWITCHING_MARGIN * most_use_ns(periods->use_ns), working_ns));
    for (size_t i = 0; i < periods->list.count; i++) {
        periods->list.items[i] = widened(periods->list.items[i], by_ns, run);
    }
}

bool gpui_meets_gpu_period(const struct gpui_gpu_periods *periods, struct gpui_interval when) {
    size_t low = 0;
    for (size_t high = periods->list.count; low < high;) {
        size_t middle = (low + high) / 2;
        bool reaches = periods->list.items[middle].end_ns > when.start_ns;
        high = reaches ? middle : high;
        low = reaches ? low : middle + 1;
    }
    return low < periods->list.count && periods->list.items[low].start_ns < when.end_ns;
}
