#include "tools/analysis/scan/durations.h"

#include <math.h>

#include "tools/trace/support.h"

// Octave 0 counts each value below BINS exactly; octave N has bins 2^(N-1) wide.
enum {
    BIN_BITS = 7,
    BINS = 1 << BIN_BITS,
};

void gpui_durations_add(struct gpui_durations *durations, uint64_t duration_ns) {
    int octave = duration_ns < BINS ? 0 : 64 - __builtin_clzll(duration_ns) - BIN_BITS;
    uint64_t bin = (octave ? duration_ns >> (octave - 1) : duration_ns) % BINS;
    if (!durations->octaves[octave]) {
        durations->octaves[octave] = gpui_allocate(BINS, sizeof(uint64_t));
    }
    durations->octaves[octave][bin]++;
    durations->min_ns = durations->count ? gpui_min(durations->min_ns, duration_ns) : duration_ns;
    durations->max_ns = gpui_max(durations->max_ns, duration_ns);
    durations->total_ns += duration_ns;
    durations->count++;
}

double gpui_durations_mean_ns(const struct gpui_durations *durations) {
    return gpui_ratio((double)durations->total_ns, (double)durations->count);
}

double gpui_durations_percentile_ns(const struct gpui_durations *durations, double share) {
    double rank = fmax(1, ceil(share * (double)durations->count));
    uint64_t seen = 0;
    for (int octave = 0; octave < GPUI_OCTAVES; octave++) {
        for (int bin = 0; durations->octaves[octave] && bin < BINS; bin++) {
            seen += durations->octaves[octave][bin];
            if ((double)seen >= rank) {
                double middle = octave ? ldexp(BINS + bin + 0.5, octave - 1) - 0.5 : bin;
                return fmin(fmax(middle, (double)durations->min_ns), (double)durations->max_ns);
            }
        }
    }
    return 0;
}

void gpui_durations_free(struct gpui_durations *durations) {
    for (int octave = 0; octave < GPUI_OCTAVES; octave++) {
        free(durations->octaves[octave]);
    }
}
