// Measures how a job's calls to allocate, free and pin coincided with those of other processes,
// on whichever GPU: the driver has one lock for them all.
#ifndef GPUI_ANALYSIS_LEDGER_CONTENTION_DRIVER_H
#define GPUI_ANALYSIS_LEDGER_CONTENTION_DRIVER_H

#include "tools/analysis/host/overlap.h"
#include "tools/analysis/host/window_samples.h"
#include "tools/analysis/ledger/uses.h"

struct gpui_driver_rival {
    struct gpui_host_process *host_process;
    struct gpui_overlap calls;
    double latest_ns;
};

struct gpui_driver_contention {
    const struct gpui_profile *profile;
    struct gpui_cursor *cursor;
    const struct gpui_event *next;
    GPUI_ARRAY(struct gpui_driver_rival) rivals;
};

struct gpui_driver_sums {
    double calls;
    double bytes;
    double time_ns;
    double fastest_ns;    // the same calls, each at its fastest
    double overlapped_ns; // beyond that, while a traced process was in such a call
    double suspected_ns;  // the rest, while an untraced user of the driver was busy in the kernel
};

struct gpui_driver_contention gpui_driver_contention_start(const struct gpui_profile *profile,
                                                           uint64_t from_ns);

// Charges GPUI_DRIVER to the window's processes.
void gpui_driver_contention_add(struct gpui_driver_contention *contention,
                                struct gpui_driver_sums *sums, struct gpui_uses *uses,
                                const struct gpui_window_samples *samples);

void gpui_driver_contention_finish(struct gpui_driver_contention *contention);

#endif
