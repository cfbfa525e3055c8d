#include "tools/analysis/host/slices.h"

#include <string.h>

struct gpui_slices gpui_slices_open(struct gpui_process *process, unsigned mask, uint64_t from_ns) {
    struct gpui_slices slices = {.cursor = gpui_cursor_open(process, mask, from_ns)};
    slices.next = gpui_cursor_next(slices.cursor);
    return slices;
}

// Each job reads the samples of all its neighbours, so none is cleared or moved without need.
void gpui_slices_read(struct gpui_slices *slices, struct gpui_interval window) {
    size_t kept = 0;
    for (size_t i = 0; i < slices->window.count; i++) {
        struct gpui_slice *slice = &slices->window.items[i];
        if (gpui_share_out(slice, gpui_interval_of(slice->fields.span), window)) {
            slices->window.items[kept++] = *slice;
        }
    }
    for (; slices->next && slices->next->fields.span.start_ns < window.end_ns;
         slices->next = gpui_cursor_next(slices->cursor)) {
        if (kept == slices->window.capacity) {
            slices->window.items = gpui_enlarge(slices->window.items, &slices->window.capacity,
                                                sizeof *slices->window.items);
        }
        struct gpui_slice *slice = &slices->window.items[kept];
        slice->kind = slices->next->kind;
        memcpy(&slice->fields, &slices->next->fields, sizeof slice->fields);
        kept += gpui_share_out(slice, gpui_interval_of(slice->fields.span), window);
    }
    slices->window.count = kept;
}

void gpui_slices_close(struct gpui_slices *slices) {
    gpui_cursor_close(slices->cursor);
    free(slices->window.items);
}
