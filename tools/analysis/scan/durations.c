#include "tools/analysis/scan/durations.h"

#include <math.h>

enum {
    OCTAVES = 65 - GPUI_BIN_BITS
};

// The list stops growing there.
_Static_assert(GPUI_MOST_LISTED <= 64, "list size");

static void count_in_bin(struct gpui_durations *durations, uint64_t duration_ns) {
    struct gpui_bin bin = gpui_bin_of(duration_ns);
    if (!durations->octaves[bin.octave]) {
        durations->octaves[bin.octave] = gpui_allocate(GPUI_BINS, sizeof(uint64_t));
    }
    durations->octaves[bin.octave][bin.number]++;
}

static void make_histograms(struct gpui_durations *durations) {
    uint64_t *few_ns = durations->few_ns;
    durations->octaves = gpui_allocate(OCTAVES, sizeof *durations->octaves);
    for (size_t i = 0; i < GPUI_MOST_LISTED; i++) {
        count_in_bin(durations, few_ns[i]);
    }
    free(few_ns);
}

static void list(struct gpui_durations *durations, uint64_t duration_ns) {
    size_t at = durations->count;
    if (at == 0 || at == 4 || at == 16) { // the list grows fourfold
        durations->few_ns =
            gpui_checked(reallocarray(durations->few_ns, gpui_max(4, 4 * at), sizeof(uint64_t)));
    }
    durations->few_ns[at] = duration_ns;
}

// `rank` counts from 1.
static uint64_t listed_at_rank(const struct gpui_durations *durations, size_t rank) {
    uint64_t sorted_ns[GPUI_MOST_LISTED] = {0};
    for (size_t i = 0; i < durations->count; i++) {
        size_t at = i;
        for (; at && sorted_ns[at - 1] > durations->few_ns[i]; at--) {
            sorted_ns[at] = sorted_ns[at - 1];
        }
        sorted_ns[at] = durations->few_ns[i];
    }
    return sorted_ns[rank - 1];
}

void gpui_durations_place(struct gpui_durations *durations, uint64_t duration_ns) {
    if (durations->count == GPUI_MOST_LISTED) {
        make_histograms(durations);
    }
    (durations->count < GPUI_MOST_LISTED ? list : count_in_bin)(durations, duration_ns);
    durations->min_ns = durations->count ? durations->min_ns : duration_ns;
}

double gpui_durations_mean_ns(const struct gpui_durations *durations) {
    return gpui_ratio((double)durations->total_ns, (double)durations->count);
}

static double middle_ns(const struct gpui_durations *durations, struct gpui_bin bin) {
    double middle =
        bin.octave ? ldexp(GPUI_BINS + bin.number + 0.5, bin.octave - 1) - 0.5 : bin.number;
    return fmin(fmax(middle, (double)durations->min_ns), (double)durations->max_ns);
}

double gpui_durations_percentile_ns(const struct gpui_durations *durations, double share) {
    double rank = fmax(1, ceil(share * (double)durations->count));
    if (durations->count <= GPUI_MOST_LISTED) {
        return rank <= (double)durations->count
                   ? middle_ns(durations, gpui_bin_of(listed_at_rank(durations, (size_t)rank)))
                   : 0;
    }
    uint64_t seen = 0;
    for (int octave = 0; octave < OCTAVES; octave++) {
        for (int bin = 0; durations->octaves[octave] && bin < GPUI_BINS; bin++) {
            seen += durations->octaves[octave][bin];
            if ((double)seen >= rank) {
                return middle_ns(durations, (struct gpui_bin){octave, bin});
            }
        }
    }
    return 0;
}

void gpui_durations_free(struct gpui_durations *durations) {
    for (int octave = 0; durations->count > GPUI_MOST_LISTED && octave < OCTAVES; octave++) {
        free(durations->octaves[octave]);
    }
    free(durations->few_ns); // or the octaves
}
