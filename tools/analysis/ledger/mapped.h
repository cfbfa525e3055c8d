// Times the kernels whose arguments point into the host's memory against the same kernels on the
// device's, and against the copies that that takes.
#ifndef GPUI_ANALYSIS_LEDGER_MAPPED_H
#define GPUI_ANALYSIS_LEDGER_MAPPED_H

#include "tools/analysis/steps/steps.h"

// One kernel at one size. Its times are for a launch, and are 0 where they are not known.
struct gpui_mapped_kernel {
    const struct gpui_profile *profile;
    char *title;
    uint64_t buffer; // the largest
    uint64_t bytes;  // of all that it points into
    uint64_t launches;
    uint64_t steady_launches;
    double mapped_ns;
    double device_ns;
    double copy_ns;
    bool other_grid;      // device_ns is of launches of another size
    bool pageable_copies; // copy_ns rests on those
    bool copies_seen;     // around those on the device; else copy_ns is both ways at a known rate
};

typedef GPUI_ARRAY(struct gpui_mapped_kernel) gpui_mapped_kernels;

// The costliest first. `other` is another run of the program, or NULL.
gpui_mapped_kernels gpui_time_mapped(const struct gpui_profile *profile,
                                     const struct gpui_steps *steps,
                                     const struct gpui_profile *other);
void gpui_mapped_kernels_free(gpui_mapped_kernels *kernels);

static inline bool gpui_copy_is_timed(const struct gpui_mapped_kernel *kernel) {
    return kernel->device_ns > 0 && kernel->copy_ns > 0;
}

static inline bool gpui_copy_wins(const struct gpui_mapped_kernel *kernel) {
    return gpui_copy_is_timed(kernel) && kernel->device_ns + kernel->copy_ns < kernel->mapped_ns;
}

#endif
