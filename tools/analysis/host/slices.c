#include "tools/analysis/host/slices.h"

struct gpui_slices gpui_slices_open(struct gpui_process *process, unsigned mask, uint64_t from_ns) {
    struct gpui_slices slices = {.cursor = gpui_cursor_open(process, mask, from_ns)};
    slices.next = gpui_cursor_next(slices.cursor);
    return slices;
}

void gpui_slices_read(struct gpui_slices *slices, struct gpui_interval window) {
    for (; slices->next && slices->next->fields.span.start_ns < window.end_ns;
         slices->next = gpui_cursor_next(slices->cursor)) {
        if (gpui_span_end(slices->next->fields.span) > window.start_ns) {
            *GPUI_APPEND(slices->window) =
                (struct gpui_slice){.kind = slices->next->kind, .fields = slices->next->fields};
        }
    }
    size_t kept = 0;
    for (size_t i = 0; i < slices->window.count; i++) {
        struct gpui_slice *slice = &slices->window.items[i];
        struct gpui_span span = slice->fields.span;
        slice->inside_ns = (double)gpui_common_ns(gpui_interval_of(span), window);
        slice->share = gpui_ratio(slice->inside_ns, (double)span.duration_ns);
        if (slice->inside_ns > 0) {
            slices->window.items[kept++] = *slice;
        }
    }
    slices->window.count = kept;
}

void gpui_slices_close(struct gpui_slices *slices) {
    gpui_cursor_close(slices->cursor);
    free(slices->window.items);
}
