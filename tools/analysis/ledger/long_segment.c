#include "tools/analysis/ledger/long_segment.h"

// For structs of only doubles.
static void add_scaled(void *sum, const void *fields, size_t size, double scale) {
    for (size_t field = 0; field < size / sizeof(double); field++) {
        ((double *)sum)[field] += scale * ((const double *)fields)[field];
    }
}

void gpui_begin_long_segment(struct gpui_long_segment *segment, const struct gpui_sums *sums) {
    segment->gpu = sums->gpu;
    segment->link = sums->link;
}

void gpui_defer_long_segment(struct gpui_long_segment *segment, struct gpui_sums *sums,
                             double length_ns, double lost_ns) {
    struct gpui_long_segment before = *segment;
    *segment = (struct gpui_long_segment){length_ns, lost_ns, sums->gpu, sums->link,
                                          before.moved_ns - lost_ns};
    add_scaled(&segment->gpu, &before.gpu, sizeof before.gpu, -1);
    add_scaled(&segment->link, &before.link, sizeof before.link, -1);
    sums->gpu = before.gpu;
    sums->link = before.link;
}

void gpui_book_long_segment(struct gpui_long_segment *segment, struct gpui_sums *sums,
                            double inside_ns) {
    double share = inside_ns / segment->length_ns;
    add_scaled(&sums->gpu, &segment->gpu, sizeof segment->gpu, share);
    add_scaled(&sums->link, &segment->link, sizeof segment->link, share);
    segment->moved_ns += share * segment->lost_ns;
}
