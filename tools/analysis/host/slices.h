// Shares a trace's samples out over windows of time.
#ifndef GPUI_ANALYSIS_HOST_SLICES_H
#define GPUI_ANALYSIS_HOST_SLICES_H

#include "tools/analysis/scan/interval.h"

// A sample, and how much of it lies in the window.
struct gpui_slice {
    enum gpui_kind kind;
    union gpui_fields fields;
    double inside_ns;
    double share;
};

// `life` is the time that the sample stands for. False if none of that lies in the window.
static inline bool gpui_share_out(struct gpui_slice *slice, struct gpui_interval life,
                                  struct gpui_interval window) {
    slice->inside_ns = (double)gpui_common_ns(life, window);
    slice->share = gpui_ratio(slice->inside_ns, gpui_length_ns(life));
    return slice->inside_ns > 0;
}

struct gpui_slices {
    struct gpui_cursor *cursor;
    const struct gpui_event *next;
    GPUI_ARRAY(struct gpui_slice) window;
};

struct gpui_slices gpui_slices_open(struct gpui_process *process, unsigned mask, uint64_t from_ns);

// Fills slices->window. Windows are asked for in order, and do not overlap.
void gpui_slices_read(struct gpui_slices *slices, struct gpui_interval window);

void gpui_slices_close(struct gpui_slices *slices);

#endif
