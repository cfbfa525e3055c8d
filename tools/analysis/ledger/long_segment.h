// A segment is judged whole, in the window where it starts. This shares what it lost among all the
// windows that it spans, or else long steps would seem slow in some rows and quick in the others.
#ifndef GPUI_ANALYSIS_LEDGER_LONG_SEGMENT_H
#define GPUI_ANALYSIS_LEDGER_LONG_SEGMENT_H

#include "tools/analysis/ledger/sums.h"

struct gpui_long_segment {
    double length_ns; // 0: the present segment is not one
    double lost_ns;
    struct gpui_gpu_sums gpu; // these two: what judging it added
    struct gpui_link_sums link;
    double moved_ns; // into the open window, of the time that the replay saved
};

// Before it is judged.
void gpui_begin_long_segment(struct gpui_long_segment *segment, const struct gpui_sums *sums);

// After that. Takes what it added out of the window again.
void gpui_defer_long_segment(struct gpui_long_segment *segment, struct gpui_sums *sums,
                             double length_ns, double lost_ns);

// For each window that it meets, the first too.
void gpui_book_long_segment(struct gpui_long_segment *segment, struct gpui_sums *sums,
                            double inside_ns);

#endif
