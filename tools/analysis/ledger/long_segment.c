#include "tools/analysis/ledger/long_segment.h"

void gpui_begin_long_segment(struct gpui_long_segment *segment, const struct gpui_sums *sums) {
    segment->gpu = sums->gpu;
    segment->link = sums->link;
}

void gpui_defer_long_segment(struct gpui_long_segment *segment, struct gpui_sums *sums,
                             double length_ns, double lost_ns) {
    struct gpui_long_segment before = *segment;
    *segment = (struct gpui_long_segment){length_ns, lost_ns, sums->gpu, sums->link,
                                          before.moved_ns - lost_ns};
    gpui_add_scaled_fields(&segment->gpu, &before.gpu, sizeof before.gpu, -1);
    gpui_add_scaled_fields(&segment->link, &before.link, sizeof before.link, -1);
    sums->gpu = before.gpu;
    sums->link = before.link;
}

void gpui_book_long_segment(struct gpui_long_segment *segment, struct gpui_sums *sums,
                            double inside_ns) {
    double share = inside_ns / segment->length_ns;
    gpui_add_scaled_fields(&sums->gpu, &segment->gpu, sizeof segment->gpu, share);
    gpui_add_scaled_fields(&sums->link, &segment->link, sizeof segment->link, share);
    segment->moved_ns += share * segment->lost_ns;
}
