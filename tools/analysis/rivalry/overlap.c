#include "tools/analysis/rivalry/overlap.h"

void gpui_overlap_open(struct gpui_overlap *overlap, unsigned mask, uint64_t from_ns) {
    overlap->cursor = gpui_cursor_open(overlap->process, mask, from_ns);
    overlap->next = gpui_cursor_next(overlap->cursor);
}

double gpui_overlap_during(struct gpui_overlap *overlap, struct gpui_interval stretch) {
    double sum_ns = 0;
    for (; overlap->next && overlap->next->fields.span.start_ns < stretch.end_ns;
         overlap->next = gpui_cursor_next(overlap->cursor)) {
        struct gpui_span span = overlap->next->fields.span;
        if (!overlap->counts(overlap, overlap->next)) {
            continue;
        }
        if (span.start_ns > overlap->busy.end_ns) {
            sum_ns += (double)gpui_common_ns(overlap->busy, stretch);
            overlap->busy.start_ns = span.start_ns;
        }
        overlap->busy.end_ns = gpui_max(overlap->busy.end_ns, gpui_span_end(span));
    }
    return sum_ns + (double)gpui_common_ns(overlap->busy, stretch);
}

void gpui_overlap_close(struct gpui_overlap *overlap) {
    gpui_cursor_close(overlap->cursor);
}
