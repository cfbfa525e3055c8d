// Count, total and percentiles of durations, in memory that does not grow with their number.
#ifndef GPUI_ANALYSIS_SCAN_DURATIONS_H
#define GPUI_ANALYSIS_SCAN_DURATIONS_H

#include "tools/trace/support.h"

// Octave 0 counts each value below GPUI_BINS exactly; octave N has bins 2^(N-1) wide.
enum {
    GPUI_BIN_BITS = 7,
    GPUI_BINS = 1 << GPUI_BIN_BITS,
    GPUI_MOST_LISTED = 64,
};

struct gpui_bin {
    int octave;
    int number;
};

// All zeros is empty.
struct gpui_durations {
    uint64_t count;
    uint64_t total_ns;
    uint64_t min_ns;
    uint64_t max_ns;
    union {
        uint64_t *few_ns;   // while they are few: a histogram takes 1 KB
        uint64_t **octaves; // after that: histograms, made on demand
    };
};

static inline struct gpui_bin gpui_bin_of(uint64_t duration_ns) {
    int shift = 63 - __builtin_clzll(duration_ns | GPUI_BINS) - GPUI_BIN_BITS;
    return (struct gpui_bin){shift + (duration_ns >= GPUI_BINS),
                             (int)((duration_ns >> shift) % GPUI_BINS)};
}

// The part of gpui_durations_add for one that has no bin yet.
void gpui_durations_place(struct gpui_durations *durations, uint64_t duration_ns);

GPUI_ALWAYS_INLINE void gpui_durations_add(struct gpui_durations *durations, uint64_t duration_ns) {
    struct gpui_bin bin = gpui_bin_of(duration_ns);
    if (durations->count > GPUI_MOST_LISTED && durations->octaves[bin.octave]) {
        durations->octaves[bin.octave][bin.number]++;
    } else {
        gpui_durations_place(durations, duration_ns);
    }
    durations->min_ns = gpui_min(durations->min_ns, duration_ns);
    durations->max_ns = gpui_max(durations->max_ns, duration_ns);
    durations->total_ns += duration_ns;
    durations->count++;
}

double gpui_durations_mean_ns(const struct gpui_durations *durations);

// The nearest-rank percentile, within 0.4%. `share` is from 0 to 1.
double gpui_durations_percentile_ns(const struct gpui_durations *durations, double share);

void gpui_durations_free(struct gpui_durations *durations);

#endif
